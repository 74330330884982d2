/* The schema is speedscope's file-format-schema.json. Each thread is a sampled profile. */
#include "base/json.h"
#include "formats/timelines.h"

static void put_frames(FILE *out, const struct calltree *tree, u32 *frame_of_name)
{
    u32 count = 0;
    for (const struct node *node = tree->nodes + 1; node < tree->nodes + tree->count; node++) {
        if (frame_of_name[node->name])
            continue;
        fputs(count ? ",\n{\"name\":" : "{\"name\":", out);
        put_json_string(out, calltree_name(tree, node));
        fputs(",\"file\":", out);
        put_json_string(out, calltree_file(tree, node));
        putc('}', out);
        frame_of_name[node->name] = ++count;
    }
}

static void put_track(FILE *out, const struct calltree *tree, const struct track *track,
                      const u32 *frame_of_name)
{
    const struct tick *ticks = (const struct tick *)track->ticks->data;
    g_autofree char *name =
        track->thread->tid ? g_strdup_printf("%s (%u)", track_name(tree, track), track->thread->tid)
                           : g_strdup(track_name(tree, track));
    fputs("{\"type\":\"sampled\",\"name\":", out);
    put_json_string(out, name);
    bool has_unit = g_str_equal(tree->unit, "nanoseconds") || g_str_equal(tree->unit, "bytes");
    fprintf(out, ",\"unit\":\"%s\",\"samples\":[", has_unit ? tree->unit : "none");
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(u32));
    for (guint i = 0; i < track->ticks->len; i++) {
        track_path(tree, ticks[i].leaf, path);
        fputs_unlocked(i ? ",\n[" : "[", out);
        for (guint depth = 0; depth < path->len; depth++) {
            if (depth)
                putc_unlocked(',', out);
            put_decimal(out, frame_of_name[tree->nodes[g_array_index(path, u32, depth)].name] - 1);
        }
        putc_unlocked(']', out);
    }
    fputs("],\n\"weights\":[", out);
    u64 total = 0;
    for (guint i = 0; i < track->ticks->len; total += ticks[i++].weight)
        fprintf(out, "%s%llu%s", i ? "," : "", ticks[i].weight / tree->scale,
                calltree_fraction(tree, ticks[i].weight).text);
    fprintf(out, "],\"startValue\":0,\"endValue\":%llu%s}", total / tree->scale,
            calltree_fraction(tree, total).text);
}

void speedscope_write(FILE *out, const struct calltree *tree)
{
    g_autofree u32 *frame_of_name = g_new0(u32, tree->profile->strings.count);
    fputs("{\"$schema\":\"https://www.speedscope.app/"
          "file-format-schema.json\",\"exporter\":\"wick " WICK_VERSION "\",\"name\":",
          out);
    put_json_string(out, profile_string(tree->profile, tree->profile->facts.command));
    fputs(",\n\"shared\":{\"frames\":[", out);
    put_frames(out, tree, frame_of_name);
    fputs("]},\n\"profiles\":[", out);
    g_autoptr(GArray) tracks = tracks_new(tree);
    guint busiest = 0;
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *all = (const struct track *)tracks->data;
        fputs(i ? ",\n" : "", out);
        put_track(out, tree, &all[i], frame_of_name);
        busiest = all[i].ticks->len > all[busiest].ticks->len ? i : busiest;
    }
    fprintf(out, "],\"activeProfileIndex\":%u}\n", busiest);
}
