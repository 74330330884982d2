/*
 * A sample covers the time of its weight, up to the next of its thread. Neighbours that share
 * outer frames share those frames' boxes, unless the thread was not sampled for a while in between.
 */
#include "base/clock.h"
#include "base/search.h"
#include "views/summary.h"
#include "views/svg/flames.h"
#include "views/text.h"

struct stretch {
    struct span span;
    u32 leaf;
};

struct open_box {
    u32 node;
    u64 start;
};

struct chart {
    struct drawing *drawing;
    const struct node *nodes;
    u32 first_depth;       /* of the nodes that are drawn */
    struct open_box *open; /* by depth */
    u32 depth;             /* below which they are */
    u64 end;               /* of the last stretch */
};

static void add_box(struct chart *chart, const struct node *node, struct span span)
{
    struct drawing *drawing = chart->drawing;
    struct box box = {node->depth - chart->first_depth, drawing_fill(drawing, node),
                      span.start - drawing->axis_start, span.end - span.start,
                      calltree_name(drawing->tree, node)};
    if (drawing->has_axis) {
        g_autofree char *details = g_strdup_printf("%s from %.3f s", format_time(box.length).text,
                                                   (double)span.start / SECOND);
        box.details = g_string_chunk_insert(drawing->texts, details);
    }
    drawing_add(drawing, box);
}

static void close_from(struct chart *chart, u32 depth)
{
    for (; chart->depth > depth; chart->depth--) {
        const struct open_box *open = &chart->open[chart->depth - 1];
        if (drawing_shows(chart->drawing, chart->end - open->start))
            add_box(chart, &chart->nodes[open->node], (struct span){open->start, chart->end});
    }
}

/* The least depth at which the leaf's stack leaves the boxes that are open. */
static u32 find_fork(const struct chart *chart, u32 leaf)
{
    const struct node *nodes = chart->nodes;
    for (u32 node = leaf;; node = nodes[node].parent) {
        u32 depth = nodes[node].depth;
        if (depth < chart->depth && chart->open[depth].node == node)
            return depth + 1;
        if (!node)
            return chart->first_depth;
    }
}

static void add_stretch(struct chart *chart, struct stretch stretch, u64 gap_max)
{
    const struct node *nodes = chart->nodes;
    if (stretch.span.start > chart->end + gap_max)
        close_from(chart, chart->first_depth);
    else if (chart->depth > chart->first_depth)
        chart->end = stretch.span.start;

    u32 fork = find_fork(chart, stretch.leaf);
    close_from(chart, fork);
    chart->depth = nodes[stretch.leaf].depth + 1;
    for (u32 depth = chart->depth, node = stretch.leaf; depth > fork; node = nodes[node].parent)
        chart->open[--depth] = (struct open_box){node, stretch.span.start};
    chart->end = stretch.span.end;
}

static void add_track(struct chart *chart, const GArray *stretches, u64 gap_max)
{
    chart->depth = chart->first_depth;
    chart->end = 0;
    const struct stretch *all = (const struct stretch *)stretches->data;
    for (guint i = 0; i < stretches->len; i++) {
        struct stretch stretch = all[i];
        if (i + 1 < stretches->len)
            stretch.span.end = MIN(stretch.span.end, all[i + 1].span.start);
        add_stretch(chart, stretch, gap_max);
    }
    close_from(chart, chart->first_depth);
    drawing_end_track(chart->drawing);
}

static void draw_in_order(struct chart *chart, const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(struct stretch));
    for (guint i = 0; i < profile->samples->len; i++) {
        u64 start = chart->drawing->length;
        struct stretch stretch = {
            {start, chart->drawing->length += profile_sample(profile, i)->weight}, tree->leaves[i]};
        g_array_append_val(stretches, stretch);
    }
    chart->drawing->total = chart->drawing->length;
    chart->drawing->whole = "the whole profile";
    add_track(chart, stretches, 0);
}

/* For each node that stands for a thread, the stretches of that thread; nullptr for the others. */
static GPtrArray *gather(struct drawing *drawing, const struct calltree *tree, u64 period)
{
    const struct profile *profile = tree->profile;
    bool is_time = profile_is_of_time(profile);
    g_autofree u32 *thread_of = g_new0(u32, tree->count);
    for (u32 id = 1; id < tree->count; id++)
        thread_of[id] = tree->nodes[id].parent ? thread_of[tree->nodes[id].parent] : id;
    GPtrArray *tracks = g_ptr_array_new();
    g_ptr_array_set_size(tracks, (gint)tree->count);
    struct span all = {G_MAXUINT64, 0};
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct stretch stretch = {
            {sample->time, sample->time + (is_time ? sample->weight : period)}, tree->leaves[i]};
        void **track = &tracks->pdata[thread_of[stretch.leaf]];
        *track = g_array_append_val(*track ? *track : g_array_new(false, false, sizeof stretch),
                                    stretch);
        all = (struct span){MIN(all.start, stretch.span.start), MAX(all.end, stretch.span.end)};
    }
    drawing->axis_start = MIN(all.start, all.end);
    drawing->length = all.end - drawing->axis_start;
    return tracks;
}

static void draw_in_time(struct chart *chart, const struct calltree *tree)
{
    struct drawing *drawing = chart->drawing;
    u64 frequency = tree->profile->facts.frequency,
        period = frequency ? SECOND / frequency : MILLISECOND;
    g_autoptr(GPtrArray) tracks = gather(drawing, tree, period);
    drawing->has_axis = true;
    drawing->whole = "the time that the threads' boxes cover";
    chart->first_depth = 1;
    for (guint id = 0; id < tracks->len; id++) {
        g_autoptr(GArray) stretches = tracks->pdata[id];
        if (!stretches)
            continue;
        guint first = drawing->boxes->len;
        array_sort_by_address(stretches);
        add_track(chart, stretches, period);
        for (guint i = first; i < drawing->boxes->len; i++) {
            const struct box *box = &g_array_index(drawing->boxes, struct box, i);
            drawing->total += box->name == calltree_name(tree, &tree->nodes[id]) ? box->length : 0;
        }
    }
}

struct drawing *draw_chart(const struct calltree *tree, const struct drawing_options *options)
{
    g_autofree struct open_box *open = g_new0(struct open_box, tree->max_depth + 1);
    struct chart chart = {drawing_new(options, tree), tree->nodes, .open = open};
    chart.drawing->explanation =
        tree->count > 1 ? "No stack lasts long enough to show: narrow --time, or lower --minwidth."
                        : NO_SAMPLES;
    (tree->profile->is_aggregate ? draw_in_order : draw_in_time)(&chart, tree);
    return chart.drawing;
}
