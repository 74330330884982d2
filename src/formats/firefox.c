/*
 * The Firefox Profiler's processed format, in version 49, which later viewers upgrade. Each thread
 * has tables of its own, by columns. Here a frame is just a function.
 */
#include "base/clock.h"
#include "base/json.h"
#include "formats/timelines.h"

static const char *const categories[NODE_KINDS][2] = {
    [NODE_THREAD] = {"Other", "grey"},      [NODE_PROGRAM] = {"Program", "yellow"},
    [NODE_LIBRARY] = {"Library", "orange"}, [NODE_INLINED] = {"Inlined", "brown"},
    [NODE_KERNEL] = {"Kernel", "blue"},     [NODE_GENERATED] = {"JIT", "green"},
    [NODE_WAIT] = {"Waiting", "lightblue"}, [NODE_CUT] = {"Truncated", "red"},
};

enum column {
    STACK_FRAME,
    STACK_PREFIX,
    STACK_CATEGORY,
    FRAME_INDEX,
    FRAME_CATEGORY,
    SAMPLE_STACK,
    COLUMN_COUNT,
};

struct tables {
    FILE *out;
    const struct calltree *tree;
    GHashTable *stack_of_node, *frame_of_name; /* each one more than the index */
    GArray *columns[COLUMN_COUNT];             /* likewise, of u32; 0 is null */
    GPtrArray *names;
};

static u32 append(struct tables *tables, enum column column, u32 value)
{
    return g_array_append_val(tables->columns[column], value)->len;
}

static u32 look_up(GHashTable *table, u32 key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, GUINT_TO_POINTER(key)));
}

static u32 add_frame(struct tables *tables, const struct node *node)
{
    u32 frame = look_up(tables->frame_of_name, node->name);
    if (frame)
        return frame;
    g_ptr_array_add(tables->names, (void *)calltree_name(tables->tree, node));
    frame = append(tables, FRAME_CATEGORY, node->kind + 1);
    append(tables, FRAME_INDEX, frame);
    g_hash_table_insert(tables->frame_of_name, GUINT_TO_POINTER(node->name),
                        GUINT_TO_POINTER(frame));
    return frame;
}

static u32 add_stack(struct tables *tables, u32 id, u32 prefix)
{
    const struct node *node = &tables->tree->nodes[id];
    u32 stack = look_up(tables->stack_of_node, id);
    if (stack)
        return stack;
    stack = append(tables, STACK_FRAME, add_frame(tables, node));
    append(tables, STACK_PREFIX, prefix);
    append(tables, STACK_CATEGORY, node->kind + 1);
    g_hash_table_insert(tables->stack_of_node, GUINT_TO_POINTER(id), GUINT_TO_POINTER(stack));
    return stack;
}

/* `path` is only room to work in. */
static u32 find_stack(struct tables *tables, u32 leaf, GArray *path)
{
    u32 stack = look_up(tables->stack_of_node, leaf);
    if (stack)
        return stack;
    track_path(tables->tree, leaf, path);
    for (guint depth = 0; depth < path->len; depth++)
        stack = add_stack(tables, g_array_index(path, u32, depth), stack);
    return stack;
}

static void put_column(const struct tables *tables, const char *name, enum column column)
{
    fprintf(tables->out, ",\"%s\":[", name);
    for (guint i = 0; i < tables->columns[column]->len; i++) {
        u32 value = g_array_index(tables->columns[column], u32, i);
        fputs_unlocked(i ? "," : "", tables->out);
        if (value)
            put_decimal(tables->out, value - 1);
        else
            fputs_unlocked("null", tables->out);
    }
    putc(']', tables->out);
}

/* Columns that have one value in all rows. `names` has spaces between them. */
static void put_constants(FILE *out, const char *names, const char *value, guint length)
{
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; *name; name++) {
        fprintf(out, ",\"%s\":[", *name);
        for (guint i = 0; i < length; i++)
            fprintf(out, i ? ",%s" : "%s", value);
        putc(']', out);
    }
}

static void put_tables(const struct tables *tables)
{
    FILE *out = tables->out;
    guint stacks = tables->columns[STACK_FRAME]->len, frames = tables->names->len;
    fprintf(out, "},\n\"stackTable\":{\"length\":%u", stacks);
    put_column(tables, "frame", STACK_FRAME);
    put_column(tables, "prefix", STACK_PREFIX);
    put_column(tables, "category", STACK_CATEGORY);
    put_constants(out, "subcategory", "0", stacks);
    fprintf(out, "},\n\"frameTable\":{\"length\":%u", frames);
    put_column(tables, "func", FRAME_INDEX);
    put_column(tables, "category", FRAME_CATEGORY);
    put_constants(out, "address", "-1", frames);
    put_constants(out, "inlineDepth subcategory innerWindowID", "0", frames);
    put_constants(out, "nativeSymbol implementation line column", "null", frames);
    fprintf(out, "},\n\"funcTable\":{\"length\":%u", frames);
    put_column(tables, "name", FRAME_INDEX);
    put_constants(out, "isJS relevantForJS", "false", frames);
    put_constants(out, "resource", "-1", frames);
    put_constants(out, "fileName lineNumber columnNumber", "null", frames);
    fputs("},\n\"resourceTable\":{\"length\":0", out);
    put_constants(out, "lib name host type", "", 0);
    fputs("},\"nativeSymbols\":{\"length\":0", out);
    put_constants(out, "libIndex address name functionSize", "", 0);
    fputs("},\"markers\":{\"length\":0", out);
    put_constants(out, "data name startTime endTime phase category", "", 0);
    fputs("},\n\"stringArray\":[", out);
    for (guint i = 0; i < frames; i++) {
        fputs(i ? "," : "", out);
        put_json_string(out, tables->names->pdata[i]);
    }
    fputs("]}", out);
}

static void put_milliseconds(FILE *out, bool is_first, u64 time)
{
    fprintf(out, "%s%llu.%06llu", is_first ? "" : ",", time / MILLISECOND, time % MILLISECOND);
}

static void put_samples(struct tables *tables, const struct track *track)
{
    FILE *out = tables->out;
    const struct calltree *tree = tables->tree;
    const struct tick *ticks = (const struct tick *)track->ticks->data;
    guint count = track->ticks->len;
    bool is_time = g_str_equal(tree->unit, "nanoseconds");
    fprintf(out, "\"samples\":{\"length\":%u,\"weightType\":\"%s\",\"time\":[", count,
            is_time                            ? "tracing-ms"
            : g_str_equal(tree->unit, "bytes") ? "bytes"
                                               : "samples");
    for (guint i = 0; i < count; i++)
        put_milliseconds(out, !i, ticks[i].time);
    fputs("],\"weight\":[", out);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(u32));
    for (guint i = 0; i < count; i++) {
        if (is_time)
            put_milliseconds(out, !i, ticks[i].weight);
        else
            fprintf(out, "%s%llu%s", i ? "," : "", ticks[i].weight / tree->scale,
                    calltree_fraction(tree, ticks[i].weight).text);
        append(tables, SAMPLE_STACK, find_stack(tables, ticks[i].leaf, path));
    }
    putc(']', out);
    put_column(tables, "stack", SAMPLE_STACK);
}

static void put_thread(FILE *out, const struct calltree *tree, const struct track *track,
                       guint index)
{
    g_autoptr(GHashTable) stack_of_node = g_hash_table_new(nullptr, nullptr),
                          frame_of_name = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    struct tables tables = {out, tree, stack_of_node, frame_of_name, .names = names};
    for (int i = 0; i < COLUMN_COUNT; i++)
        tables.columns[i] = g_array_new(false, false, sizeof(u32));
    const struct thread *thread = track->thread;
    fputs("{\"name\":", out);
    put_json_string(out, track_name(tree, track));
    fputs(",\"processName\":", out);
    put_json_string(out, track_process_name(tree, track));
    /* A thread that has changed its name is there twice, and each needs an id of its own. */
    fprintf(out,
            ",\"pid\":\"%u\",\"tid\":\"%u.%u\",\"isMainThread\":%s,\"processType\":\"default\","
            "\"processStartupTime\":0,"
            "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
            "\"pausedRanges\":[],\n",
            thread->pid, thread->tid, index, thread->pid == thread->tid ? "true" : "false");
    put_samples(&tables, track);
    put_tables(&tables);
    for (int i = 0; i < COLUMN_COUNT; i++)
        g_array_unref(tables.columns[i]);
}

void firefox_write(FILE *out, const struct calltree *tree)
{
    const struct facts *facts = &tree->profile->facts;
    fputs(
        "{\"meta\":{\"version\":24,\"preprocessedProfileVersion\":49,\"processType\":0,"
        "\"stackwalk\":1,\"symbolicated\":true,"
        "\"usesOnlyOneStackType\":true,\"markerSchema\":[],\"importedFrom\":\"wick\",\"interval\":",
        out);
    put_milliseconds(out, true,
                     facts->frequency ? MAX(SECOND / facts->frequency, 1000) : MILLISECOND);
    fprintf(out, ",\"startTime\":%llu,\"product\":", facts->start_time / MILLISECOND);
    put_json_string(out, facts->command ? profile_string(tree->profile, facts->command) : "wick");
    fputs(",\"categories\":", out);
    for (int i = 0; i < NODE_KINDS; i++)
        fprintf(out, "%c{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                i ? ',' : '[', categories[i][0], categories[i][1]);
    fputs("]},\"libs\":[],\"pages\":[],\"counters\":[],\n\"threads\":[", out);
    g_autoptr(GArray) tracks = tracks_new(tree);
    for (guint i = 0; i < tracks->len; i++) {
        fputs(i ? ",\n" : "", out);
        put_thread(out, tree, &g_array_index(tracks, struct track, i), i);
    }
    fputs("]}\n", out);
}
