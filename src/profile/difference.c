#include "profile/difference.h"

#include <math.h>

/* Of a thousand functions that have not changed, about one will seem to have. */
#define DEVIATIONS 3.3

/* Where the merge of one node's children has got to in each tree. */
struct cursors {
    u32 at[2], end[2];
    guint merged;
};

static struct changed_node merge_one(const struct difference *difference, const struct node *before,
                                     const struct node *after)
{
    double factor = difference->factor;
    struct changed_node merged = {after ? difference->after : difference->before,
                                  after ? after : before};
    merged.depth = merged.node->depth;
    merged.self = (struct change_of_weight){before ? (double)before->self * factor : 0,
                                            after ? (double)after->self : 0};
    merged.total = (struct change_of_weight){before ? (double)before->total * factor : 0,
                                             after ? (double)after->total : 0};
    return merged;
}

static void merge(struct difference *difference)
{
    const struct calltree *trees[] = {difference->before, difference->after};
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct cursors));
    g_array_append_vals(path, &(struct cursors){{0, 0}, {1, 1}}, 1);
    while (path->len) {
        struct cursors *siblings = &g_array_index(path, struct cursors, path->len - 1);
        const struct node *next[2];
        for (int side = 0; side < 2; side++)
            next[side] = siblings->at[side] < siblings->end[side]
                             ? &trees[side]->nodes[siblings->at[side]]
                             : nullptr;
        if (!next[0] && !next[1]) {
            g_array_index(difference->nodes, struct changed_node, siblings->merged).end =
                difference->nodes->len;
            g_array_set_size(path, path->len - 1);
            continue;
        }
        int order = next[0] && next[1]
                        ? strcmp(calltree_name(trees[0], next[0]), calltree_name(trees[1], next[1]))
                        : 0;
        if (order)
            next[order < 0] = nullptr;

        struct cursors children = {.merged = difference->nodes->len};
        for (int side = 0; side < 2; side++) {
            if (!next[side])
                continue;
            children.at[side] = siblings->at[side] + 1;
            children.end[side] = siblings->at[side] = next[side]->end;
        }
        struct changed_node merged = merge_one(difference, next[0], next[1]);
        g_array_append_val(difference->nodes, merged);
        g_array_append_val(path, children);
    }
}

struct difference *difference_new(const struct calltree *before, const struct calltree *after,
                                  bool is_absolute)
{
    struct difference *difference = g_new(struct difference, 1);
    double factor = is_absolute
                        ? (double)after->scale / (double)before->scale
                        : (double)after->nodes->total / (double)MAX(before->nodes->total, 1);
    *difference = (struct difference){before, after, is_absolute, factor,
                                      g_array_new(false, false, sizeof(struct changed_node))};
    merge(difference);
    return difference;
}

void difference_free(struct difference *difference)
{
    g_array_unref(difference->nodes);
    g_free(difference);
}

static double size_of(struct change_of_weight change)
{
    return fabs(change.after - change.before);
}

static int compare_changes(const void *left, const void *right)
{
    const struct changed_node *a = left, *b = right;
    if (size_of(a->self) != size_of(b->self))
        return size_of(a->self) < size_of(b->self) ? 1 : -1;
    return (size_of(a->total) < size_of(b->total)) - (size_of(a->total) > size_of(b->total));
}

static void add(struct change_of_weight *sum, struct change_of_weight part)
{
    sum->before += part.before;
    sum->after += part.after;
}

GArray *difference_functions(const struct difference *difference)
{
    GArray *functions = g_array_new(false, true, sizeof(struct changed_node));
    struct intern names;
    intern_init_strings(&names);
    for (guint i = 1; i < difference->nodes->len; i++) {
        const struct changed_node *node = &g_array_index(difference->nodes, struct changed_node, i);
        u32 id = intern_add_string(&names, changed_name(node), strlen(changed_name(node)));
        struct changed_node *function =
            &g_array_index(g_array_set_size(functions, names.count), struct changed_node, id);
        add(&function->self, node->self);
        /* `end` stays that of the outermost call, so that calls below it are known as such. */
        if (function->end <= i) {
            *function = (struct changed_node){node->tree, node->node,     0,
                                              node->end,  function->self, function->total};
            add(&function->total, node->total);
        }
    }
    intern_clear(&names);
    if (functions->len)
        g_array_remove_index(functions, 0);
    g_array_sort(functions, compare_changes);
    return functions;
}

static const struct changed_node *root_of(const struct difference *difference)
{
    return &g_array_index(difference->nodes, struct changed_node, 0);
}

bool difference_is_noise(const struct difference *difference, struct change_of_weight change)
{
    double before = (double)difference->before->quantum * difference->factor,
           after = (double)difference->after->quantum;
    /* If nothing has changed, the best guess at the weight leans towards the finer of the two. */
    double weight = (change.before * after + change.after * before) / (before + after);
    double variance = weight * (before + after);
    if (!difference->is_absolute)
        variance *= 1 - weight / root_of(difference)->total.after;
    return size_of(change) * size_of(change) <=
           DEVIATIONS * DEVIATIONS * MAX(variance, 0) + 1e-9 * weight;
}

double difference_percent(const struct difference *difference, struct change_of_weight change)
{
    return 100 * (change.after - change.before) / root_of(difference)->total.before;
}
