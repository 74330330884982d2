#include "views/report.h"

#include "views/terminal.h"
#include "views/text.h"

enum {
    OTHER_ROWS = 6, /* on a screen, beside those of functions */
    FILE_WIDTH_MAX = 24,
    NAME_WIDTH_MIN = 30, /* for the sake of which files and indentation give way */
};

struct report_options report_options_for_stdout(void)
{
    unsigned rows = 0, columns = 0;
    if (!terminal_size(STDOUT_FILENO, &rows, &columns))
        return (struct report_options){SIZE_MAX, G_MAXUINT, false, 0};
    return (struct report_options){columns, MAX(rows, 2 * OTHER_ROWS) - OTHER_ROWS,
                                   terminal_takes_colour(), 0.5};
}

void report_put_line(FILE *out, const char *text, const struct report_options *options)
{
    if (*text == '\n')
        putc(*text++, out);
    put_clipped(out, text, options->width, put_plain);
    putc('\n', out);
}

void report_put_name(FILE *out, const char *name, size_t used, const struct report_options *options)
{
    if (options->width == SIZE_MAX)
        fputs(name, out);
    else
        put_function(out, name, options->width - MIN(used, options->width), put_plain);
    putc('\n', out);
}

static double percent_of(u64 part, u64 whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

void report_put_percent(FILE *out, u64 part, u64 whole, const struct report_options *options)
{
    double percent = percent_of(part, whole);
    enum ink ink = percent >= 10 ? INK_HOT : percent >= 2 ? INK_WARM : part ? INK_PLAIN : INK_FAINT;
    put_inked(out, options->has_colour, ink, "%6.2f%%  ", percent);
}

static bool is_shown(const struct calltree *tree, u64 total, const struct report_options *options)
{
    return percent_of(total, tree->nodes->total) >= options->min_percent;
}

/* With the space after it; 0 where no function has a file, or there is no room. */
static size_t measure_files(const struct calltree *tree, const GArray *functions,
                            const struct report_options *options)
{
    size_t widest = 0,
           room = options->width - MIN(options->width, 2 * PERCENT_WIDTH + NAME_WIDTH_MIN);
    for (guint i = 0; i < functions->len; i++) {
        const struct function_weight *function =
            &g_array_index(functions, struct function_weight, i);
        if (is_shown(tree, function->total, options))
            widest = MAX(widest, text_width(calltree_file(tree, function->node)));
    }
    size_t width = MIN(
        CLAMP(widest, strlen("file"), options->width == SIZE_MAX ? NAME_MAX : FILE_WIDTH_MAX) + 2,
        room);
    return widest && width >= sizeof "file " ? width : 0;
}

/* Those that do not fit are added up in one last row, as are those that are too small. */
void report_write_functions(FILE *out, const struct calltree *tree,
                            const struct report_options *options)
{
    g_autoptr(GArray) functions = calltree_functions(tree, tree->nodes);
    size_t file_width = measure_files(tree, functions, options);
    put_inked(out, options->has_colour, INK_HEADING, "%7s  %7s  %-*s%s\n", "self", "total",
              (int)file_width, file_width ? "file" : "", "function");
    u64 left_out = 0, whole = tree->nodes->total;
    for (guint i = 0; i < functions->len; i++) {
        const struct function_weight *function =
            &g_array_index(functions, struct function_weight, i);
        if (i >= options->height || !is_shown(tree, function->total, options)) {
            left_out += function->self;
            continue;
        }
        report_put_percent(out, function->self, whole, options);
        report_put_percent(out, function->total, whole, options);
        if (file_width)
            fprintf(out, "%*s",
                    (int)(file_width - put_clipped(out, calltree_file(tree, function->node),
                                                   file_width - 2, put_plain)),
                    "");
        report_put_name(out, calltree_name(tree, function->node), 2UL * PERCENT_WIDTH + file_width,
                        options);
    }
    if (left_out + tree->nodes->self) {
        report_put_percent(out, left_out + tree->nodes->self, whole, options);
        fprintf(out, "%*s", (int)(PERCENT_WIDTH + file_width), "");
        report_put_name(out, left_out ? "(the rest)" : "(no frames)",
                        2UL * PERCENT_WIDTH + file_width, options);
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
                          const struct report_options *options)
{
    guint first = pending->len;
    for (const struct node *child = node + 1; child < tree->nodes + node->end;
         child = tree->nodes + child->end)
        if (is_shown(tree, child->total, options))
            g_ptr_array_add(pending, (void *)child);
    if (pending->len > first + 1)
        qsort(pending->pdata + first, pending->len - first, sizeof(void *), compare_totals);
}

/* Beyond the room that there is, indentation starts again, after the count of what is left out. */
static size_t put_indent(FILE *out, size_t indent, size_t room)
{
    enum {
        COUNT_WIDTH = 7
    };
    size_t step = MAX(room, 2UL * COUNT_WIDTH) - COUNT_WIDTH;
    if (indent <= room)
        return (size_t)fprintf(out, "%*s", (int)indent, "");
    return (size_t)fprintf(out, "+%-*zu", (int)(COUNT_WIDTH - 1 + indent % step),
                           indent - indent % step);
}

static void write_nested(FILE *out, const struct calltree *tree, bool has_self,
                         const struct report_options *options)
{
    size_t used = (size_t)PERCENT_WIDTH * (1 + has_self);
    size_t room = (options->width - MIN(options->width, used)) / 2;
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    push_children(pending, tree, tree->nodes, options);
    while (pending->len) {
        const struct node *node = g_ptr_array_steal_index(pending, pending->len - 1);
        report_put_percent(out, node->total, tree->nodes->total, options);
        if (has_self)
            report_put_percent(out, node->self, tree->nodes->total, options);
        report_put_name(out, calltree_name(tree, node),
                        used + put_indent(out, node->depth - 1, room), options);
        push_children(pending, tree, node, options);
    }
}

void report_write_tree(FILE *out, const struct calltree *tree, const struct report_options *options)
{
    put_inked(out, options->has_colour, INK_HEADING, "%7s  %7s  %s\n", "total", "self", "function");
    write_nested(out, tree, true, options);
}

void report_write_callers(FILE *out, const struct calltree *tree,
                          const struct report_options *options)
{
    put_inked(out, options->has_colour, INK_HEADING, "%7s  %s\n", "total",
              "function, and its callers");
    write_nested(out, tree, false, options);
}
