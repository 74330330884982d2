#include "formats/folded.h"

static void write_line(FILE *out, const GString *stack, const struct calltree *tree,
                       const struct node *node)
{
    fwrite(stack->str, 1, stack->len, out);
    fprintf(out, " %llu%s\n", node->self / tree->scale, calltree_fraction(tree, node->self).text);
}

void folded_write(FILE *out, const struct calltree *tree)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    g_autofree size_t *length_at = g_new0(size_t, tree->max_depth + 1);
    if (tree->nodes->self)
        write_line(out, g_string_assign(line, "[no frames]"), tree, tree->nodes);
    for (const struct node *node = tree->nodes + 1; node < tree->nodes + tree->count; node++) {
        g_string_truncate(line, length_at[node->depth - 1]);
        if (node->depth > 1)
            g_string_append_c(line, ';');
        size_t start = line->len;
        g_string_append(line, calltree_name(tree, node));
        /* The format has no way to escape its separator. */
        for (char *at = line->str + start; (at = strchr(at, ';'));)
            *at = ':';
        length_at[node->depth] = line->len;
        if (node->self)
            write_line(out, line, tree, node);
    }
}
