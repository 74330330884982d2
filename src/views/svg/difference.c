/*
 * Each stack is as wide as it is in whichever profile has more of it, so what has vanished has its
 * place beside what is new.
 */
#include "views/changes.h"
#include "views/svg/flames.h"
#include "views/svg/palette.h"

enum {
    RED = 8,
    BLUE = 212,
    NEW = 32,
    GONE = 255,
    NOISE = 0xe4e4e4,
};

static u32 fill_of(const struct difference *difference, struct change_of_weight change)
{
    if (difference_is_noise(difference, change))
        return NOISE;
    if (change.before == 0 || change.after == 0)
        return colour_from_hsl(change.after == 0 ? GONE : NEW, change.after == 0 ? 50 : 98, 66);
    double part = ABS(change.after - change.before) / MAX(change.after, change.before);
    return colour_from_hsl(change.after > change.before ? RED : BLUE, 85,
                           (unsigned)(90 - 28 * part));
}

static u64 *measure(const struct difference *difference)
{
    const struct changed_node *nodes = (const struct changed_node *)difference->nodes->data;
    /* First the sum of all nodes from each one on, from which a subtree's is a subtraction. */
    u64 *from = g_new0(u64, difference->nodes->len + 1);
    double scale = MAX(1, 1e12 / MAX(nodes->total.before + nodes->total.after, 1));
    for (guint i = difference->nodes->len; i-- > 0;)
        from[i] = from[i + 1] + (u64)(MAX(nodes[i].self.before, nodes[i].self.after) * scale);
    return from;
}

struct drawing *draw_difference(const struct difference *difference,
                                const struct drawing_options *options)
{
    struct drawing *drawing = drawing_new(options, difference->after);
    const struct legend_entry legend[] = {
        {"grew", colour_from_hsl(RED, 85, 70)},    {"new", colour_from_hsl(NEW, 98, 66)},
        {"shrank", colour_from_hsl(BLUE, 85, 70)}, {"vanished", colour_from_hsl(GONE, 50, 66)},
        {"within sampling noise", NOISE},
    };
    g_array_append_vals(drawing->legend, legend, G_N_ELEMENTS(legend));
    const struct changed_node *nodes = (const struct changed_node *)difference->nodes->data;
    g_autofree u64 *from = measure(difference);
    drawing->length = from[0];
    drawing->explanation = "Neither profile has samples.";
    for (guint i = 0; i < difference->nodes->len;) {
        u64 length = from[i] - from[nodes[i].end];
        if (!drawing_shows(drawing, length)) {
            i = nodes[i].end;
            continue;
        }
        g_autofree char *details = changes_describe(difference, nodes[i].total);
        drawing_add(drawing, (struct box){nodes[i].depth, fill_of(difference, nodes[i].total),
                                          from[0] - from[i], length, changed_name(&nodes[i]),
                                          g_string_chunk_insert(drawing->texts, details)});
        i++;
    }
    drawing_end_track(drawing);
    return drawing;
}
