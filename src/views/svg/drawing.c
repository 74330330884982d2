#include "views/svg/drawing.h"

#include "views/kinds.h"
#include "views/svg/palette.h"

struct drawing *drawing_new(const struct drawing_options *options, const struct calltree *tree)
{
    struct drawing drawing = {options,
                              tree,
                              .boxes = g_array_new(false, false, sizeof(struct box)),
                              .track_ends = g_array_new(false, false, sizeof(guint)),
                              .legend = g_array_new(false, false, sizeof(struct legend_entry)),
                              .texts = g_string_chunk_new(1 << 14)};
    return g_memdup2(&drawing, sizeof drawing);
}

void drawing_free(struct drawing *drawing)
{
    g_array_unref(drawing->boxes);
    g_array_unref(drawing->track_ends);
    g_array_unref(drawing->legend);
    g_string_chunk_free(drawing->texts);
    g_free(drawing);
}

void drawing_end_track(struct drawing *drawing)
{
    const GArray *ends = drawing->track_ends;
    guint first = ends->len ? g_array_index(ends, guint, ends->len - 1) : 0,
          end = drawing->boxes->len;
    struct box *boxes = (struct box *)drawing->boxes->data;
    if (first == end)
        return;
    u32 rows = 0, top = drawing->row_count + (first > 0);
    for (guint i = first; i < end; i++)
        rows = MAX(rows, boxes[i].row + 1);
    for (guint i = first; i < end; i++)
        boxes[i].row =
            top + (drawing->options->is_inverted ? boxes[i].row : rows - 1 - boxes[i].row);
    drawing->row_count = top + rows;
    g_array_append_val(drawing->track_ends, end);
}

u32 drawing_fill(struct drawing *drawing, const struct node *node)
{
    int palette = drawing->options->palette;
    const char *label = kind_styles[node->kind].label;
    bool is_listed =
        node->kind == NODE_THREAD || (!palette_shows_kinds(palette) && node->kind != NODE_CUT);
    for (guint i = 0; i < drawing->legend->len; i++)
        is_listed |= g_array_index(drawing->legend, struct legend_entry, i).label == label;
    if (!is_listed) {
        struct legend_entry entry = {label, palette_fill(palette, node->kind, nullptr)};
        g_array_append_val(drawing->legend, entry);
    }
    return palette_fill(palette, node->kind, calltree_name(drawing->tree, node));
}
