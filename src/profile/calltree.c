/*
 * Stacks are first reduced to paths of names, once each, whatever thread they were seen in. A node
 * is then a pair of a thread's label and a path, so the work is linear in the size of the tree.
 */
#include "profile/calltree.h"

struct path {
    u32 caller, name;
};

/* One name can be in several modules, as _start is. A path takes that of its busiest stack. */
struct origin {
    u32 module, samples;
};

struct node_key {
    u32 label, path;
};

/* A node before the tree is put in order. */
struct draft {
    struct node node;
    u32 parent;
    u32 first_child, child_count; /* in the sorted list of children */
};

struct builder {
    struct profile *profile;
    const struct calltree_options *options;
    struct intern paths, keys;
    GArray *origins, *drafts;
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

static u32 add_path(struct builder *builder, u32 caller, u32 name, struct origin origin)
{
    const char *suffix = builder->options->suffixes[builder->kind_of_module[origin.module]];
    if (suffix) {
        g_autofree char *text = g_strconcat(profile_string(builder->profile, name), suffix, NULL);
        name = profile_add_string(builder->profile, text);
    }
    struct path path = {caller, name};
    u32 id = intern_add(&builder->paths, path);
    if (id == builder->origins->len)
        g_array_append_val(builder->origins, origin);
    else if (origin.samples > g_array_index(builder->origins, struct origin, id).samples)
        g_array_index(builder->origins, struct origin, id) = origin;
    return id;
}

static u32 *count_samples_through(const struct profile *profile)
{
    u32 *counts = g_new0(u32, profile->stacks.count);
    for (guint i = 0; i < profile->samples->len; i++)
        counts[profile_sample(profile, i)->stack]++;
    for (u32 id = profile->stacks.count - 1; id; id--)
        counts[profile_stack(profile, id)->caller] += counts[id];
    return counts;
}

static void reduce_stacks(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    g_autofree u32 *samples = count_samples_through(profile);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(u32));
    for (u32 id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        struct origin origin = {profile_location(profile, stack->location)->module, samples[id]};
        u32 frame = profile_frame_of(profile, stack->location);
        for (; profile_frame(profile, frame)->inlined_into;
             frame = profile_frame(profile, frame)->inlined_into)
            g_array_append_val(names, profile_frame(profile, frame)->name);

        u32 path = add_path(builder, builder->path_of_stack[stack->caller],
                            profile_frame(profile, frame)->name, origin);
        for (; names->len; g_array_set_size(names, names->len - 1))
            path = add_path(builder, path, g_array_index(names, u32, names->len - 1), origin);
        builder->path_of_stack[id] = path;
    }
}

static u32 label_of(struct builder *builder, const struct thread *thread)
{
    enum thread_label style = builder->options->thread_label;
    if (style == LABEL_NONE || style == LABEL_NAME)
        return style == LABEL_NAME ? thread->name : 0;
    const char *name = profile_string(builder->profile, thread->name);
    g_autofree char *label = style == LABEL_NAME_PID
                                 ? g_strdup_printf("%s-%u", name, thread->pid)
                                 : g_strdup_printf("%s-%u/%u", name, thread->pid, thread->tid);
    return profile_add_string(builder->profile, label);
}

static struct draft *draft_at(const struct builder *builder, u32 id)
{
    return &g_array_index(builder->drafts, struct draft, id);
}

/* Adds the node and whichever of its ancestors are new. */
static u32 add_node(struct builder *builder, struct node_key key)
{
    u32 leaf = intern_add(&builder->keys, key);
    for (u32 id = leaf; id == builder->drafts->len;) {
        struct draft draft = {.node = {.name = key.label, .kind = NODE_THREAD}};
        if (key.path) {
            const struct path *path = intern_key(&builder->paths, struct path, key.path);
            draft.node.name = path->name;
            draft.node.module = g_array_index(builder->origins, struct origin, key.path).module;
            draft.node.kind = builder->kind_of_module[draft.node.module];
            key.path = path->caller;
        } else {
            key.label = 0;
        }
        id = draft.parent = intern_add(&builder->keys, key);
        g_array_append_val(builder->drafts, draft);
    }
    return leaf;
}

static bool weighs_by_value(const struct profile *profile, enum weighing weighing)
{
    for (guint i = 1; weighing == WEIGH_AUTOMATICALLY && i < profile->samples->len; i++)
        if (profile_sample(profile, i)->weight != profile_sample(profile, 0)->weight)
            return true;
    return weighing == WEIGH_VALUE;
}

static void add_samples(struct builder *builder, bool by_value)
{
    const struct profile *profile = builder->profile;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        u32 id = add_node(builder, (struct node_key){builder->label_of_thread[sample->thread],
                                                     builder->path_of_stack[sample->stack]});
        draft_at(builder, id)->node.self += by_value ? sample->weight : 1;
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
        draft_at(builder, draft_at(builder, id)->parent)->child_count++;
    for (u32 id = 0, end = 0; id < count; id++)
        draft_at(builder, id)->first_child = end += draft_at(builder, id)->child_count;
    for (u32 id = 1; id < count; id++)
        children[--draft_at(builder, draft_at(builder, id)->parent)->first_child] = id;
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
            id = children[draft->first_child++];
            index_of[id] = tree->count++;
            tree->nodes[index_of[id]] = draft_at(builder, id)->node;
            tree->nodes[index_of[id]].depth = node->depth + 1;
            tree->max_depth = MAX(tree->max_depth, node->depth + 1);
            continue;
        }
        node->end = tree->count;
        node->total += node->self;
        if (!id)
            return;
        id = draft->parent;
        tree->nodes[index_of[id]].total += node->total;
    }
}

struct calltree *calltree_new(struct profile *profile, const struct calltree_options *options)
{
    g_autoptr(GArray) origins = g_array_new(false, true, sizeof(struct origin));
    g_autoptr(GArray) drafts = g_array_new(false, true, sizeof(struct draft));
    g_autofree u32 *path_of_stack = g_new0(u32, profile->stacks.count);
    g_autofree u32 *label_of_thread = g_new0(u32, profile->threads.count);
    g_autofree enum node_kind *kind_of_module = g_new(enum node_kind, profile->modules.count);
    struct builder builder = {.profile = profile,
                              .options = options,
                              .origins = g_array_set_size(origins, 1),
                              .drafts = g_array_set_size(drafts, 1),
                              .path_of_stack = path_of_stack,
                              .label_of_thread = label_of_thread,
                              .kind_of_module = kind_of_module};
    intern_init(&builder.paths, sizeof(struct path));
    intern_init(&builder.keys, sizeof(struct node_key));
    for (u32 id = 0; id < profile->modules.count; id++)
        kind_of_module[id] = node_kind_of(profile, profile_module(profile, id));
    for (u32 id = 1; id < profile->threads.count; id++)
        label_of_thread[id] = label_of(&builder, profile_thread(profile, id));
    draft_at(&builder, 0)->node.name = profile_add_string(profile, "all");

    bool by_value = weighs_by_value(profile, options->weighing) && profile->samples->len;
    reduce_stacks(&builder);
    add_samples(&builder, by_value);
    intern_clear(&builder.paths);
    intern_clear(&builder.keys);

    struct calltree *tree = g_new0(struct calltree, 1);
    tree->profile = profile;
    tree->unit =
        by_value ? profile_string(profile,
                                  profile_event(profile, profile_sample(profile, 0)->event)->unit)
                 : "samples";
    put_in_order(&builder, tree);
    return tree;
}

void calltree_free(struct calltree *tree)
{
    g_free(tree->nodes);
    g_free(tree);
}

static int compare_weights(const void *left, const void *right)
{
    const struct function_weight *a = left, *b = right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    return (a->total < b->total) - (a->total > b->total);
}

GArray *calltree_functions(const struct calltree *tree)
{
    struct function {
        u32 name, module;
    };
    struct intern ids;
    intern_init(&ids, sizeof(struct function));
    GArray *functions = g_array_new(false, true, sizeof(struct function_weight));
    for (u32 i = 1; i < tree->count; i++) {
        const struct node *node = &tree->nodes[i];
        if (node->kind == NODE_THREAD)
            continue;
        struct function function = {node->name, node->module};
        u32 id = intern_add(&ids, function);
        g_array_set_size(functions, ids.count);
        struct function_weight *weight = &g_array_index(functions, struct function_weight, id);
        weight->self += node->self;
        /* `node` stays on the outermost call, so that calls below it are known as such. */
        if (!weight->node || weight->node->end <= i) {
            weight->node = node;
            weight->total += node->total;
        }
    }
    intern_clear(&ids);
    if (functions->len)
        g_array_remove_index_fast(functions, 0);
    g_array_sort(functions, compare_weights);
    return functions;
}
