/* A call tree, added up by function. */
#include "profile/calltree.h"

#include "base/naming.h"

static int compare_weights(const void *left, const void *right)
{
    const struct function_weight *a = left, *b = right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    return (a->total < b->total) - (a->total > b->total);
}

GArray *calltree_functions(const struct calltree *tree, const struct node *top)
{
    struct function {
        u32 name, module;
    };
    struct intern ids;
    intern_init(&ids, sizeof(struct function));
    GArray *functions = g_array_new(false, true, sizeof(struct function_weight));
    for (u32 i = (u32)(top - tree->nodes); i < top->end; i++) {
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

const char *calltree_file(const struct calltree *tree, const struct node *node)
{
    const struct profile *profile = tree->profile;
    return node_is_marker(node)
               ? ""
               : file_name(profile_string(profile, profile_module(profile, node->module)->path));
}
