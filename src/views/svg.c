#include "views/graph.h"
#include "views/summary.h"
#include "views/text.h"

/* In pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADER = 72,
    ROW = 17,
    CHARACTER = 7,
    PADDING = 3,
};
#define NARROWEST 0.1

static void put_fill(FILE *out, enum node_kind kind, unsigned lightness)
{
    /* Not every image viewer knows hsl(). */
    const struct kind_style *style = &kind_styles[kind];
    double light = lightness / 100.0, reach = style->saturation / 100.0 * MIN(light, 1 - light);
    fputs("fill=\"#", out);
    for (unsigned phase = 360; phase > 0; phase -= 120) {
        double sector = (phase + style->hue) % 360 / 30.0;
        double channel = light - reach * CLAMP(MIN(sector - 3, 9 - sector), -1, 1);
        fprintf(out, "%02x", (unsigned)(255 * channel));
    }
    putc('"', out);
}

static void put_header(FILE *out, const struct graph *graph, unsigned height)
{
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\""
        " font-family=\"ui-monospace,'DejaVu Sans Mono',monospace\" font-size=\"11.5\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text x=\"%d\" y=\"22\" font-size=\"14\" font-weight=\"bold\">",
        WIDTH, height, WIDTH, height, MARGIN);
    put_clipped(out, graph_title(graph), WIDTH / (CHARACTER + 2), put_markup);
    g_autofree char *headline = summary_headline(graph->tree->profile, graph->quality);
    fprintf(out, "</text>\n<text x=\"%d\" y=\"40\" fill=\"#555\">%s</text>\n", MARGIN, headline);

    size_t x = MARGIN;
    for (enum node_kind kind = 0; kind < NODE_KINDS; kind++) {
        fprintf(out, "<rect x=\"%zu\" y=\"49\" width=\"10\" height=\"10\" ", x);
        put_fill(out, kind, 72);
        fprintf(out, "/><text x=\"%zu\" y=\"58\" fill=\"#555\">%s</text>\n", x + 14,
                kind_styles[kind].label);
        x += 30 + CHARACTER * strlen(kind_styles[kind].label);
    }
}

static void put_box(FILE *out, const struct calltree *tree, const struct node *node, double x,
                    unsigned y, double width)
{
    const char *name = calltree_name(tree, node);
    fputs("<g><title>", out);
    put_markup(out, name, strlen(name));
    fprintf(out, " (%s %s, %s)</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" ",
            format_count(node->total).text, tree->unit,
            format_share(node->total, tree->nodes->total).text, x, y, width - (width > 2 ? 0.5 : 0),
            ROW - 1);
    put_fill(out, node->kind, 66 + g_str_hash(name) % 13);
    fputs("/>", out);
    if (width > 2 * PADDING + 3 * CHARACTER) {
        fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x + PADDING, y + ROW - 5);
        put_clipped(out, name, (size_t)(width - 2 * PADDING) / CHARACTER, put_markup);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

void graph_write_svg(FILE *out, const struct graph *graph)
{
    const struct calltree *tree = graph->tree;
    double scale = (WIDTH - 2.0 * MARGIN) / (double)MAX(tree->nodes->total, 1);
    u32 rows = 1;
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->count; node++)
        if ((double)node->total * scale >= NARROWEST)
            rows = MAX(rows, node->depth + 1);
    put_header(out, graph, HEADER + rows * ROW + MARGIN);

    g_autofree u64 *next_start = g_new0(u64, tree->max_depth + 2);
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->count;) {
        u64 start = next_start[node->depth + 1] = next_start[node->depth];
        next_start[node->depth] += node->total;
        double width = (double)node->total * scale;
        if (width >= NARROWEST)
            put_box(out, tree, node, MARGIN + (double)start * scale,
                    HEADER + (rows - 1 - node->depth) * ROW, width);
        node = width >= NARROWEST ? node + 1 : tree->nodes + node->end;
    }
    fputs("</svg>\n", out);
}
