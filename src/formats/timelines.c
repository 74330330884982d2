#include "formats/timelines.h"

#include "base/clock.h"
#include "base/search.h"

static void track_clear(void *track)
{
    g_array_unref(((struct track *)track)->ticks);
}

/* A timer's samples come a little unevenly, so one that nearly reaches the next is taken to. */
static void settle_ends(GArray *ticks, u64 period)
{
    array_sort_by_address(ticks);
    struct tick *all = (struct tick *)ticks->data;
    for (guint i = 0; i + 1 < ticks->len; i++)
        all[i].end = all[i].end + period > all[i + 1].time ? all[i + 1].time : all[i].end;
}

GArray *tracks_new(const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    GArray *tracks = g_array_new(false, false, sizeof(struct track));
    g_array_set_clear_func(tracks, track_clear);
    g_autofree u32 *track_of = g_new0(u32, profile->threads.count);
    u64 period = profile->facts.frequency ? SECOND / profile->facts.frequency : MILLISECOND;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (!track_of[sample->thread]) {
            struct track track = {profile_thread(profile, sample->thread),
                                  g_array_new(false, false, sizeof(struct tick))};
            track_of[sample->thread] = g_array_append_val(tracks, track)->len;
        }
        GArray *ticks = g_array_index(tracks, struct track, track_of[sample->thread] - 1).ticks;
        u64 last_end = ticks->len ? g_array_index(ticks, struct tick, ticks->len - 1).end : 0;
        u64 time = profile->is_aggregate ? last_end : sample->time;
        u64 length = profile_is_of_time(profile)
                         ? sample->weight
                         : period * MAX(profile_count_of(profile, sample), 1);
        g_array_append_vals(
            ticks, &(struct tick){time, time + length, sample->weight, tree->leaves[i]}, 1);
    }
    for (guint i = 0; i < tracks->len; i++)
        settle_ends(g_array_index(tracks, struct track, i).ticks, period);
    return tracks;
}

void track_path(const struct calltree *tree, u32 leaf, GArray *path)
{
    g_array_set_size(path, tree->nodes[leaf].depth);
    for (; leaf; leaf = tree->nodes[leaf].parent)
        g_array_index(path, u32, tree->nodes[leaf].depth - 1) = leaf;
}

const char *track_name(const struct calltree *tree, const struct track *track)
{
    return track->thread->name ? profile_string(tree->profile, track->thread->name) : "all";
}

const char *track_process_name(const struct calltree *tree, const struct track *track)
{
    u32 name = track->thread->process_name;
    return name ? profile_string(tree->profile, name) : track_name(tree, track);
}
