/*
 * Stacks are first reduced to paths of names, once each, whatever thread they were seen in. A node
 * is then a pair of a thread's label and a path, so the work is linear in the size of the tree.
 */
#include "profile/calltree.h"

#include "base/clock.h"
#include "base/naming.h"
#include "profile/guesses.h"

struct path {
    u32 caller, name;
};

/* One name can be in several modules, as _start is. A path takes that of its busiest stack. */
struct origin {
    u32 module;
    enum node_kind kind;
    u64 weight;
};

struct node_key {
    u32 label, path;
};

/* A node before the tree is put in order. */
struct draft {
    struct node node;
    u32 first_child, child_count; /* in the sorted list of children */
};

struct builder {
    struct profile *profile;
    const struct calltree_options *options;
    const GArray *samples;
    struct pairs paths, keys;
    GArray *origins, *drafts;
    GArray *chain; /* of the frames of one location */
    u32 *path_of_stack, *label_of_thread;
    enum node_kind *kind_of_module;
};

enum node_kind node_kind_of(const struct profile *profile, const struct module *module)
{
    const char *path = profile_string(profile, module->path);
    switch (module->kind) {
    case MODULE_KERNEL:
    case MODULE_KERNEL_LOADED:
        return NODE_KERNEL;
    case MODULE_GENERATED:
        return NODE_GENERATED;
    case MODULE_INLINED:
        return NODE_INLINED;
    case MODULE_WAIT:
        return NODE_WAIT;
    case MODULE_CUT:
        return NODE_CUT;
    default:
        return *path == '[' || g_str_has_suffix(path, ".so") || strstr(path, ".so.") ? NODE_LIBRARY
                                                                                     : NODE_PROGRAM;
    }
}

static const struct sample *sample_at(const struct builder *builder, guint index)
{
    return &g_array_index(builder->samples, struct sample, index);
}

static u32 add_path(struct builder *builder, u32 caller, u32 name, struct origin origin)
{
    u32 id = pairs_add(&builder->paths, caller, name);
    if (id == builder->origins->len)
        g_array_append_val(builder->origins, origin);
    else if (origin.weight > g_array_index(builder->origins, struct origin, id).weight)
        g_array_index(builder->origins, struct origin, id) = origin;
    return id;
}

/* "[libfoo.so]" becomes "[libfoo.so <7f3a10>]". */
static u32 add_address(struct profile *profile, u32 name, u64 address)
{
    const char *text = profile_string(profile, name);
    if (!address || *text != '[' || !g_str_has_suffix(text, "]"))
        return name;
    g_autofree char *longer = g_strdup_printf("%.*s <%llx>]", (int)strlen(text) - 1, text, address);
    return profile_add_string(profile, longer);
}

static u32 add_line(struct profile *profile, u32 name, const struct frame *frame)
{
    if (!frame->line)
        return name;
    g_autofree char *longer = g_strdup_printf("%s:%s:%u", profile_string(profile, name),
                                              profile_string(profile, frame->file), frame->line);
    return profile_add_string(profile, longer);
}

/* Adds the frames of a location, from the outermost in. */
static u32 add_frames(struct builder *builder, u32 caller, u32 location, struct origin origin)
{
    struct profile *profile = builder->profile;
    u32 frame = profile_frame_of(profile, location);
    for (builder->chain->len = 0; frame || !builder->chain->len;
         frame = profile_frame(profile, frame)->inlined_into)
        g_array_append_val(builder->chain, frame);
    for (guint i = builder->chain->len; i-- > 0; origin.kind = NODE_INLINED) {
        if (origin.kind == NODE_INLINED && builder->options->hides_inlined)
            break;
        frame = g_array_index(builder->chain, u32, i);
        u32 name = frame ? profile_frame(profile, frame)->name
                         : profile_add_string(profile, "(being named)");
        if (builder->options->shows_addresses)
            name = add_address(profile, name, profile_real_address(profile, location));
        if (builder->options->shows_lines)
            name = add_line(profile, name, profile_frame(profile, frame));
        const char *suffix = builder->options->suffixes[origin.kind];
        if (suffix) {
            g_autofree char *text = g_strconcat(profile_string(profile, name), suffix, nullptr);
            name = profile_add_string(profile, text);
        }
        caller = add_path(builder, caller, name, origin);
    }
    return caller;
}

static u64 *weigh_stacks_with_callees(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    u64 *weights = g_new0(u64, profile->stacks.count);
    for (guint i = 0; i < builder->samples->len; i++)
        weights[sample_at(builder, i)->stack] += MAX(sample_at(builder, i)->weight, 1);
    for (u32 id = profile->stacks.count - 1; id; id--)
        weights[profile_stack(profile, id)->caller] += weights[id];
    return weights;
}

/*
 * Whether stacks differ only where their names do. If not, many small ones can make a large node.
 */
static bool has_only_names(const struct profile *profile)
{
    for (u32 id = 1; id < profile->locations.count; id++) {
        const struct frame *frame = profile_frame(profile, profile_frame_of(profile, id));
        if (profile_real_address(profile, id) || frame->file || frame->line || frame->inlined_into)
            return false;
    }
    return true;
}

static void reduce_stacks(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    g_autofree u64 *weights = weigh_stacks_with_callees(builder);
    double share = builder->options->min_share;
    /* The margin leaves it to the caller to decide on a node that is just at the limit. */
    double least =
        profile->is_aggregate && has_only_names(profile) ? 0.99 * share * (double)weights[0] : 0;
    for (u32 id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        u32 path = builder->path_of_stack[stack->caller];
        if ((double)weights[id] > least) { /* NOLINT(*ArrayBound) */
            u32 module = profile_location(profile, stack->location)->module;
            path =
                add_frames(builder, path, stack->location,
                           (struct origin){module, builder->kind_of_module[module], weights[id]});
        }
        builder->path_of_stack[id] = path;
    }
}

/* Of a function that recurs, the callers are those of its innermost call. */
static u32 reverse(struct builder *builder, u32 path)
{
    const char *callee = builder->options->callee;
    u32 reversed = 0;
    while (path) {
        struct path step = *intern_key(&builder->paths, struct path, path);
        if (reversed || !callee ||
            name_is_function(profile_string(builder->profile, step.name), callee))
            reversed = add_path(builder, reversed, step.name,
                                g_array_index(builder->origins, struct origin, path));
        path = step.caller;
    }
    return reversed;
}

static void reverse_sampled_stacks(struct builder *builder)
{
    g_autofree bool *is_done = g_new0(bool, builder->profile->stacks.count);
    for (guint i = 0; i < builder->samples->len; i++) {
        u32 stack = sample_at(builder, i)->stack;
        if (!is_done[stack])
            builder->path_of_stack[stack] = reverse(builder, builder->path_of_stack[stack]);
        is_done[stack] = true;
    }
}

static u32 label_of(struct builder *builder, const struct thread *thread)
{
    enum thread_label style =
        builder->options->is_reversed ? LABEL_NONE : builder->options->thread_label;
    if (style == LABEL_NONE || style == LABEL_NAME)
        return style == LABEL_NAME ? thread->name : 0;
    const char *name = profile_string(builder->profile,
                                      style == LABEL_PROCESS ? thread->process_name : thread->name);
    char pid[16] = "?"; /* another tool's file may have only threads' ids */
    if (thread->pid || !thread->tid)
        g_snprintf(pid, sizeof pid, "%u", thread->pid);
    g_autofree char *label = style != LABEL_NAME_PID_TID
                                 ? g_strdup_printf("%s-%s", name, pid)
                                 : g_strdup_printf("%s-%s/%u", name, pid, thread->tid);
    return profile_add_string(builder->profile, label);
}

static struct draft *draft_at(const struct builder *builder, u32 id)
{
    return &g_array_index(builder->drafts, struct draft, id);
}

/* Adds the node and whichever of its ancestors are new. */
static u32 add_node(struct builder *builder, struct node_key key)
{
    u32 leaf = pairs_add(&builder->keys, key.path, key.label);
    for (u32 id = leaf; id == builder->drafts->len;) {
        struct draft draft = {.node = {.name = key.label, .kind = NODE_THREAD}};
        if (key.path) {
            const struct path *path = intern_key(&builder->paths, struct path, key.path);
            draft.node.name = path->name;
            draft.node.module = g_array_index(builder->origins, struct origin, key.path).module;
            draft.node.kind = g_array_index(builder->origins, struct origin, key.path).kind;
            key.path = path->caller;
        } else {
            key.label = 0;
        }
        id = draft.node.parent = pairs_add(&builder->keys, key.path, key.label);
        g_array_append_val(builder->drafts, draft);
    }
    return leaf;
}

static bool weighs_by_value(const struct builder *builder)
{
    const GArray *samples = builder->samples;
    bool is_aggregate = builder->profile->is_aggregate;
    if (!samples->len)
        return false;
    if (is_aggregate && !sample_at(builder, 0)->count) /* its values are all that it has */
        return true;
    if (builder->options->weighing != WEIGH_AUTOMATICALLY)
        return builder->options->weighing == WEIGH_VALUE;
    for (guint i = 0; i < samples->len; i++)
        if (sample_at(builder, i)->weight != sample_at(builder, 0)->weight ||
            (is_aggregate && sample_at(builder, i)->count > 1))
            return true;
    return false;
}

/* A wait is measured and not sampled, so it counts as the samples that would have covered it. */
static u64 typical_weight(const struct builder *builder)
{
    const struct profile *profile = builder->profile;
    u64 weight = 0, count = 0;
    for (guint i = 0; i < builder->samples->len; i++) {
        bool is_sampled = !profile_is_wait(profile, sample_at(builder, i)->stack);
        weight += is_sampled ? sample_at(builder, i)->weight : 0;
        count += is_sampled;
    }
    return MAX(count ? weight / count : SECOND / MAX(profile->facts.frequency, 1), 1);
}

static void add_samples(struct builder *builder, struct calltree *tree)
{
    const struct profile *profile = builder->profile;
    bool by_value = weighs_by_value(builder);
    tree->unit =
        by_value
            ? profile_string(profile, profile_event(profile, sample_at(builder, 0)->event)->unit)
            : "samples";
    tree->quantum = tree->scale = profile->weight_scale;
    if (profile->is_aggregate && by_value)
        tree->quantum = MAX(profile_guess_quantum(profile), tree->scale);
    else if (by_value)
        tree->quantum = typical_weight(builder);
    for (guint i = 0; i < builder->samples->len; i++) {
        const struct sample *sample = sample_at(builder, i);
        u32 id = add_node(builder, (struct node_key){builder->label_of_thread[sample->thread],
                                                     builder->path_of_stack[sample->stack]});
        draft_at(builder, id)->node.self +=
            by_value ? sample->weight : profile_count_of(profile, sample) * tree->scale;
        if (tree->leaves)
            tree->leaves[i] = id;
    }
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct builder *builder = context;
    return strcmp(
        profile_string(builder->profile, draft_at(builder, *(const u32 *)left)->node.name),
        profile_string(builder->profile, draft_at(builder, *(const u32 *)right)->node.name));
}

/* Lists the children of each draft together, in order of name. */
static u32 *sort_children(struct builder *builder)
{
    u32 count = builder->drafts->len, *children = g_new0(u32, count);
    for (u32 id = 1; id < count; id++)
        draft_at(builder, draft_at(builder, id)->node.parent)->child_count++;
    for (u32 id = 0, end = 0; id < count; id++)
        draft_at(builder, id)->first_child = end += draft_at(builder, id)->child_count;
    for (u32 id = 1; id < count; id++)
        children[--draft_at(builder, draft_at(builder, id)->node.parent)->first_child] = id;
    for (u32 id = 0; id < count; id++)
        if (draft_at(builder, id)->child_count > 1)
            qsort_r(children + draft_at(builder, id)->first_child,
                    draft_at(builder, id)->child_count, sizeof(u32), compare_names, builder);
    return children;
}

static void put_in_order(struct builder *builder, struct calltree *tree)
{
    g_autofree u32 *children = sort_children(builder);
    g_autofree u32 *index_of = g_new0(u32, builder->drafts->len);
    tree->nodes = g_new(struct node, builder->drafts->len);
    tree->nodes[tree->count++] = draft_at(builder, 0)->node;
    for (u32 id = 0;;) {
        struct draft *draft = draft_at(builder, id);
        struct node *node = &tree->nodes[index_of[id]];
        if (draft->child_count) {
            draft->child_count--;
            id = children[draft->first_child++]; /* NOLINT(*ArrayBound) */
            index_of[id] = tree->count++;
            tree->nodes[index_of[id]] = draft_at(builder, id)->node;
            tree->nodes[index_of[id]].depth = node->depth + 1;
            tree->nodes[index_of[id]].parent = (u32)(node - tree->nodes);
            tree->max_depth = MAX(tree->max_depth, node->depth + 1);
            continue;
        }
        node->end = tree->count;
        node->total += node->self;
        if (!id)
            break;
        id = draft->node.parent;
        tree->nodes[index_of[id]].total += node->total;
    }
    for (guint i = 0; tree->leaves && i < builder->samples->len; i++)
        tree->leaves[i] = index_of[tree->leaves[i]]; /* NOLINT(*ArraySubscript) */
}

struct calltree *calltree_new(struct profile *profile, const struct calltree_options *options)
{
    g_autoptr(GArray) origins = g_array_new(false, true, sizeof(struct origin));
    g_autoptr(GArray) drafts = g_array_new(false, true, sizeof(struct draft));
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(u32));
    g_autofree u32 *path_of_stack = g_new0(u32, profile->stacks.count);
    g_autofree u32 *label_of_thread = g_new0(u32, profile->threads.count);
    g_autofree enum node_kind *kind_of_module = g_new(enum node_kind, profile->modules.count);
    struct builder builder = {.profile = profile,
                              .options = options,
                              .samples = options->samples ? options->samples : profile->samples,
                              .chain = chain,
                              .origins = g_array_set_size(origins, 1),
                              .drafts = g_array_set_size(drafts, 1),
                              .path_of_stack = path_of_stack,
                              .label_of_thread = label_of_thread,
                              .kind_of_module = kind_of_module};
    pairs_init(&builder.paths);
    pairs_init(&builder.keys);
    for (u32 id = 0; id < profile->modules.count; id++)
        kind_of_module[id] = node_kind_of(profile, profile_module(profile, id));
    for (u32 id = 1; id < profile->threads.count; id++)
        label_of_thread[id] = label_of(&builder, profile_thread(profile, id));
    draft_at(&builder, 0)->node.name = profile_add_string(profile, "all");

    struct calltree *tree = g_new0(struct calltree, 1);
    tree->profile = profile;
    tree->leaves = options->keeps_leaves ? g_new(u32, builder.samples->len) : nullptr;
    reduce_stacks(&builder);
    if (options->is_reversed)
        reverse_sampled_stacks(&builder);
    add_samples(&builder, tree);
    pairs_clear(&builder.paths);
    pairs_clear(&builder.keys);
    put_in_order(&builder, tree);
    return tree;
}

void calltree_free(struct calltree *tree)
{
    g_free(tree->nodes);
    g_free(tree->leaves);
    g_free(tree);
}

struct fraction calltree_fraction(const struct calltree *tree, u64 weight)
{
    struct fraction fraction = {""};
    char *at = fraction.text;
    for (u64 rest = weight % tree->scale; rest; rest %= tree->scale) {
        if (at == fraction.text)
            *at++ = '.';
        *at++ = (char)('0' + (rest *= 10) / tree->scale);
    }
    return fraction;
}
