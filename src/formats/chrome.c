/*
 * Chrome's trace events, which Perfetto reads too. A call begins and ends as samples show it come
 * and go.
 */
#include "base/json.h"
#include "formats/timelines.h"

struct writer {
    FILE *out;
    const struct calltree *tree;
    u32 pid, tid;
    u32 open; /* the innermost node */
};

static void put_event(const struct writer *writer, char phase, u32 node, u64 time)
{
    fprintf(writer->out,
            ",\n{\"ph\":\"%c\",\"cat\":\"wick\",\"pid\":%u,\"tid\":%u,\"ts\":%llu.%03llu,\"name\":",
            phase, writer->pid, writer->tid, time / 1000, time % 1000);
    put_json_string(writer->out, calltree_name(writer->tree, &writer->tree->nodes[node]));
    putc_unlocked('}', writer->out);
}

static void put_name(const struct writer *writer, const char *kind, const char *name)
{
    fprintf(writer->out,
            ",\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"pid\":%u,\"tid\":%u,\"ts\":0,\"name\":\"%s_"
            "name\",\"args\":{\"name\":",
            writer->pid, writer->tid, kind);
    put_json_string(writer->out, name);
    fputs("}}", writer->out);
}

/* Ends the calls that `leaf` is not under. */
static void leave_for(struct writer *writer, u32 leaf, u64 time)
{
    const struct node *nodes = writer->tree->nodes;
    for (; leaf < writer->open || leaf >= nodes[writer->open].end;
         writer->open = nodes[writer->open].parent)
        put_event(writer, 'E', writer->open, time);
}

static void put_track(struct writer *writer, const struct track *track)
{
    const struct calltree *tree = writer->tree;
    put_name(writer, "thread", track_name(tree, track));
    put_name(writer, "process", track_process_name(tree, track));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(u32));
    u64 end = 0;
    for (guint i = 0; i < track->ticks->len; i++) {
        const struct tick *tick = &g_array_index(track->ticks, struct tick, i);
        leave_for(writer, tick->time == end ? tick->leaf : 0, end);
        track_path(tree, tick->leaf, path);
        for (guint depth = tree->nodes[writer->open].depth; depth < path->len; depth++)
            put_event(writer, 'B', g_array_index(path, u32, depth), tick->time);
        writer->open = tick->leaf;
        end = tick->end;
    }
    leave_for(writer, 0, end);
}

void chrome_write(FILE *out, const struct calltree *tree)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"cat\":\"__metadata\","
          "\"pid\":0,\"tid\":0,\"ts\":0,\"name\":\"wick\",\"args\":{}}",
          out);
    g_autoptr(GArray) tracks = tracks_new(tree);
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);
        /* Viewers take id 0 for the kernel's idle task. */
        put_track(&(struct writer){out, tree, track->thread->pid ? track->thread->pid : 1,
                                   track->thread->tid ? track->thread->tid : i + 1},
                  track);
    }
    fputs("]}\n", out);
}
