#include "views/top/paint.h"

#include <curses.h>

#include "views/text.h"

enum {
    HEADER_ROWS = 2,
    FILE_WIDTH = 20,
    FILE_MIN_COLUMNS = 70, /* of the terminal, for files to be shown */
    /* Colour pairs: two shades for each kind, so that neighbours differ, and then this. */
    PAIR_MATCH = 1 + 2 * NODE_KINDS,
};

unsigned paint_width(void)
{
    return (unsigned)COLS;
}

int paint_page_height(void)
{
    return MAX((LINES - HEADER_ROWS - 1) * 3 / 5, 1);
}

static void define_colours(void)
{
    /* Two of the 256 colours, and one of the 8. */
    static const short fills[NODE_KINDS][3] = {
        [NODE_THREAD] = {250, 252, COLOR_WHITE},   [NODE_PROGRAM] = {215, 209, COLOR_RED},
        [NODE_LIBRARY] = {221, 228, COLOR_YELLOW}, [NODE_INLINED] = {180, 223, COLOR_YELLOW},
        [NODE_KERNEL] = {117, 75, COLOR_CYAN},     [NODE_GENERATED] = {79, 115, COLOR_GREEN},
        [NODE_WAIT] = {147, 183, COLOR_BLUE},      [NODE_CUT] = {212, 218, COLOR_MAGENTA},
    };
    bool is_rich = COLORS >= 256;
    for (short pair = 1; COLORS && pair < (short)PAIR_MATCH; pair++)
        init_pair(pair, is_rich ? 16 : COLOR_BLACK,
                  fills[(pair - 1) / 2][is_rich ? (pair - 1) % 2 : 2]);
    if (COLORS)
        init_pair(PAIR_MATCH, is_rich ? 231 : COLOR_WHITE, is_rich ? 127 : COLOR_MAGENTA);
}

/* Fills exactly `width` columns. */
static void put_cell(int y, int x, int width, attr_t attributes, const char *text,
                     size_t (*put)(FILE *, const char *, size_t, text_writer *))
{
    width = MIN(width, COLS - x);
    if (width <= 0)
        return;
    g_autofree char *fitted = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&fitted, &size);
    fprintf(out, "%*s", width - (int)put(out, text, (size_t)width, put_plain), "");
    fclose(out);
    attrset(attributes);
    mvaddstr(y, x, fitted);
}

static void put_row(int y, attr_t attributes, const char *text)
{
    put_cell(y, 0, COLS, attributes, text, put_clipped);
}

static void paint_list(const struct scene *scene, int top, int rows)
{
    int file_width = COLS >= FILE_MIN_COLUMNS ? FILE_WIDTH : 0;
    g_autofree char *heading =
        g_strdup_printf("%7s  %7s  %-*s%s", scene->sorts_by_total ? "self" : "SELF",
                        scene->sorts_by_total ? "TOTAL" : "total", file_width,
                        file_width ? "file" : "", "function");
    put_row(top, scene->pane == PANE_LIST ? A_BOLD | A_UNDERLINE : A_DIM | A_UNDERLINE, heading);
    guint first = (guint)MAX((int)scene->chosen - (rows - 2), 0);
    for (guint i = first; i < scene->functions->len && (int)(i - first) < rows - 1; i++) {
        const struct function_weight *function =
            &g_array_index(scene->functions, struct function_weight, i);
        double whole = (double)scene->zoom->total;
        g_autofree char *shares =
            g_strdup_printf("%6.2f%%  %6.2f%%  ", 100 * (double)function->self / whole,
                            100 * (double)function->total / whole);
        int y = top + 1 + (int)(i - first), x = (int)strlen(shares);
        attr_t attributes = scene->pane == PANE_LIST && i == scene->chosen ? A_REVERSE : A_NORMAL;
        put_row(y, attributes, shares);
        put_cell(y, x, file_width - 1, attributes, calltree_file(scene->tree, function->node),
                 put_clipped);
        put_cell(y, x + file_width, COLS, attributes, calltree_name(scene->tree, function->node),
                 put_function);
    }
}

/* Where the graph is too deep, the trunk that nearly all stacks share is the first to go. */
static u32 first_depth(const struct scene *scene, int rows)
{
    const struct node *nodes = scene->tree->nodes;
    u32 trunk = scene->zoom->depth, deepest = trunk;
    for (const struct node *node = scene->zoom; node < nodes + scene->zoom->end;) {
        bool is_shown = scene_shows(scene, node, paint_width());
        deepest = is_shown ? MAX(deepest, node->depth) : deepest;
        trunk = (double)node->total > 0.95 * (double)scene->zoom->total ? node->depth : trunk;
        node = is_shown ? node + 1 : nodes + node->end;
    }
    int first = CLAMP((int)deepest - rows + 1, (int)scene->zoom->depth, (int)trunk);
    int cursor = (int)scene->cursor->depth;
    return (u32)(scene->pane == PANE_GRAPH ? CLAMP(first, cursor - rows + 1, cursor) : first);
}

static attr_t style_of(const struct scene *scene, const struct node *node, unsigned shade)
{
    bool is_match = scene_matches(scene, node);
    if (scene->pane == PANE_GRAPH && node == scene->cursor)
        return COLORS ? A_BOLD : A_BOLD | A_UNDERLINE;
    if (!COLORS)
        return is_match ? A_BOLD : A_REVERSE;
    return (attr_t)COLOR_PAIR(is_match ? PAIR_MATCH : 1 + 2 * (int)node->kind + (int)shade % 2);
}

static void paint_graph(const struct scene *scene, int top, int rows)
{
    const struct calltree *tree = scene->tree;
    const struct node *named = scene->pane == PANE_GRAPH ? scene->cursor : scene->zoom;
    g_autofree char *weight = describe_weight(tree, named->total);
    g_autofree char *heading =
        g_strdup_printf("%s of all, %s: %s", format_share(named->total, tree->nodes->total).text,
                        weight, calltree_name(tree, named));
    put_row(top++, scene->pane == PANE_GRAPH ? A_BOLD | A_UNDERLINE : A_DIM | A_UNDERLINE, heading);

    u32 first = first_depth(scene, --rows);
    double scale = COLS / (double)MAX(scene->zoom->total, 1);
    g_autofree u64 *next_start = g_new0(u64, tree->max_depth + 2);
    g_autofree unsigned *drawn = g_new0(unsigned, tree->max_depth + 1);
    for (const struct node *node = scene->zoom; node < tree->nodes + scene->zoom->end;) {
        u64 start = next_start[node->depth + 1] = next_start[node->depth];
        u64 end = next_start[node->depth] += node->total;
        bool is_shown =
            scene_shows(scene, node, paint_width()) && (int)node->depth < (int)first + rows;
        int x = (int)((double)start * scale + 1e-6), width = (int)((double)end * scale + 1e-6) - x;
        if (is_shown && node->depth >= first) /* without colours, a gap tells neighbours apart */
            put_cell(top + (int)(node->depth - first), x, width - (!COLORS && width > 1),
                     style_of(scene, node, drawn[node->depth]++ + node->depth),
                     width > 3 ? calltree_name(tree, node) : "", put_function);
        node = is_shown ? node + 1 : tree->nodes + node->end;
    }
}

void paint(const struct scene *scene, const struct captions *captions)
{
    define_colours();
    erase();
    int state_width = (int)strlen(captions->state), body = LINES - HEADER_ROWS - 1;
    put_cell(0, 0, COLS - state_width - 1, A_BOLD, captions->title, put_clipped);
    put_cell(0, MAX(COLS - state_width, 0), state_width, A_REVERSE, captions->state, put_clipped);
    put_row(1, A_NORMAL, captions->headline);
    if (scene->tree && scene->tree->nodes->total) {
        int list_rows = scene->pane == PANE_LIST ? body / 2 : body - paint_page_height();
        paint_list(scene, HEADER_ROWS, list_rows);
        paint_graph(scene, HEADER_ROWS + list_rows, body - list_rows);
    } else {
        put_row(HEADER_ROWS + 1, A_NORMAL, captions->explanation);
    }
    put_row(LINES - 1, A_REVERSE, captions->footer);
    refresh();
}
