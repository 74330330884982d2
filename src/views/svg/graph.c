#include "views/summary.h"
#include "views/svg/flames.h"

struct drawing *draw_graph(const struct calltree *tree, const struct drawing_options *options)
{
    struct drawing *drawing = drawing_new(options, tree);
    drawing->length = drawing->total = tree->nodes->total;
    drawing->explanation =
        tree->nodes->total ? "No frame is wide enough to show: lower --minwidth." : NO_SAMPLES;
    drawing->whole = "the whole profile";
    g_autofree u64 *next_start = g_new0(u64, tree->max_depth + 2);
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->count;) {
        u64 start = next_start[node->depth + 1] = next_start[node->depth];
        next_start[node->depth] += node->total;
        bool is_shown = drawing_shows(drawing, node->total);
        if (is_shown)
            drawing_add(drawing, (struct box){node->depth, drawing_fill(drawing, node), start,
                                              node->total, calltree_name(tree, node)});
        node = is_shown ? node + 1 : tree->nodes + node->end;
    }
    drawing_end_track(drawing);
    return drawing;
}
