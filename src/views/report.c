#include "views/report.h"

#include "views/text.h"

enum {
    NUMBERS_WIDTH = 18,
    FILE_WIDTH_MAX = 24,
    NAME_WIDTH_MIN = 20,
};

static double percent(const struct calltree *tree, u64 weight)
{
    return 100.0 * (double)weight / (double)tree->nodes->total;
}

static void put_name(FILE *out, const char *name, size_t used, const struct report_options *options)
{
    put_clipped(out, name, MAX(options->width - MIN(used, options->width), NAME_WIDTH_MIN),
                put_plain);
    putc('\n', out);
}

static const char *file_of(const struct calltree *tree, const struct node *node)
{
    const struct profile *profile = tree->profile;
    return node_is_marker(node)
               ? ""
               : file_name(profile_string(profile, profile_module(profile, node->module)->path));
}

void report_write_functions(FILE *out, const struct calltree *tree,
                            const struct report_options *options)
{
    g_autoptr(GArray) functions = calltree_functions(tree);
    const struct function_weight *first = (const struct function_weight *)functions->data;
    size_t file_width = strlen("file");
    for (guint i = 0; i < functions->len; i++)
        file_width = CLAMP(strlen(file_of(tree, first[i].node)), file_width, FILE_WIDTH_MAX);

    fprintf(out, "%7s  %7s  %-*s  %s\n", "self", "total", (int)file_width, "file", "function");
    for (guint i = 0; i < functions->len; i++) {
        if (percent(tree, first[i].total) < options->min_percent)
            continue;
        const char *file = file_of(tree, first[i].node);
        fprintf(out, "%6.2f%%  %6.2f%%  ", percent(tree, first[i].self),
                percent(tree, first[i].total));
        put_clipped(out, file, file_width, put_plain);
        fprintf(out, "%*s",
                (int)(file_width - MIN((size_t)g_utf8_strlen(file, -1), file_width) + 2), "");
        put_name(out, calltree_name(tree, first[i].node), NUMBERS_WIDTH + file_width + 2, options);
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct node *a = *(const struct node *const *)left,
                      *b = *(const struct node *const *)right;
    if (a->total != b->total)
        return a->total < b->total ? -1 : 1;
    return a < b ? 1 : -1;
}

/* Pushes the children that are heavy enough, so that the heaviest comes off first. */
static void push_children(GPtrArray *pending, const struct calltree *tree, const struct node *node,
                          double min_percent)
{
    guint first = pending->len;
    for (const struct node *child = node + 1; child < tree->nodes + node->end;
         child = tree->nodes + child->end)
        if (percent(tree, child->total) >= min_percent)
            g_ptr_array_add(pending, (void *)child);
    if (pending->len > first + 1)
        qsort(pending->pdata + first, pending->len - first, sizeof(void *), compare_totals);
}

void report_write_tree(FILE *out, const struct calltree *tree, const struct report_options *options)
{
    fprintf(out, "%7s  %7s  %s\n", "total", "self", "function");
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    push_children(pending, tree, tree->nodes, options->min_percent);
    while (pending->len) {
        const struct node *node = g_ptr_array_steal_index(pending, pending->len - 1);
        size_t indent = node->depth - 1;
        fprintf(out, "%6.2f%%  %6.2f%%  %*s", percent(tree, node->total), percent(tree, node->self),
                (int)indent, "");
        put_name(out, calltree_name(tree, node), NUMBERS_WIDTH + indent, options);
        push_children(pending, tree, node, options->min_percent);
    }
}
