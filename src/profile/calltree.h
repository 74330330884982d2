/* The call tree: a profile's stacks merged by function name, with their weights. */
#pragma once

#include "profile/profile.h"

enum weighing {
    WEIGH_AUTOMATICALLY, /* by samples if all weigh the same, else by value */
    WEIGH_SAMPLES,
    WEIGH_VALUE,
};

/* What stands between the root and the outermost functions. */
enum thread_label {
    LABEL_NONE,
    LABEL_NAME,
    LABEL_NAME_PID,
    LABEL_NAME_PID_TID,
    LABEL_PROCESS,
};

enum node_kind {
    NODE_THREAD,
    NODE_PROGRAM,
    NODE_LIBRARY,
    NODE_INLINED,
    NODE_KERNEL,
    NODE_GENERATED,
    NODE_WAIT,
    NODE_CUT,
    NODE_KINDS,
};

/* The kind of a frame in this module, unless the frame is inlined. */
enum node_kind node_kind_of(const struct profile *profile, const struct module *module);

struct calltree_options {
    enum weighing weighing;
    enum thread_label thread_label;
    const char *suffixes[NODE_KINDS]; /* to append to the names of each kind, or nullptr */
    const GArray *samples;            /* in place of the profile's, or nullptr */
    bool is_reversed;                 /* callees before callers, with no label for threads */
    const char *callee;               /* if so, the function to start at; nullptr for each leaf */
    bool keeps_leaves;
    bool shows_addresses; /* of code that is known only by its file */
    bool shows_lines, hides_inlined;
    /* Below this, a node may be left out, as if its weight were its parent's own. */
    double min_share;
};

struct node {
    u32 name; /* a string of the profile's */
    u32 module;
    enum node_kind kind;
    u32 depth; /* the root's is 0 */
    u32 parent;
    u32 end; /* the index after its last descendant */
    u64 self, total;
};

struct calltree {
    const struct profile *profile;
    /* The root and then all nodes, each before its children, and those in order of name. */
    struct node *nodes;
    u32 count;
    u32 max_depth;
    const char *unit; /* of the weights */
    u64 scale;        /* the weight of one unit, which is 1 unless there are fractions */
    u64 quantum;      /* the weight of a typical sample */
    u32 *leaves;      /* with `keeps_leaves`, the node of each sample */
};

/*
 * A location that has no name yet is called "(being named)". Labels are added to the profile's
 * strings.
 */
struct calltree *calltree_new(struct profile *profile, const struct calltree_options *options);
DECLARE_DESTRUCTOR(calltree)

/* Whether the node stands for something other than code. */
static inline bool node_is_marker(const struct node *node)
{
    return node->kind == NODE_WAIT || node->kind == NODE_CUT;
}

static inline const char *calltree_name(const struct calltree *tree, const struct node *node)
{
    return profile_string(tree->profile, node->name);
}

struct fraction {
    char text[16];
};

/* What a weight has beyond whole units, as in ".25"; or "". */
struct fraction calltree_fraction(const struct calltree *tree, u64 weight);

struct function_weight {
    const struct node *node; /* any one of the function's */
    u64 self, total;         /* a function that recurs counts once in its total */
};

/* An array of struct function_weight for `top` and below, the greatest self weight first. */
GArray *calltree_functions(const struct calltree *tree, const struct node *top);

/* The name, without its folder, of the program or library that the node is in; or "". */
const char *calltree_file(const struct calltree *tree, const struct node *node);
