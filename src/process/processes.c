#include "process/processes.h"

#include "base/clock.h"
#include "base/search.h"

/*
 * No record says when an unfollowed process ends, so one that has not run for this long is dropped.
 */
#define UNFOLLOWED_LIFETIME (10 * SECOND)

struct processes {
    GHashTable *by_pid;
    GArray *queue;
    guint applied; /* of the queue's changes */
    bool is_sorted;
    u64 versions, now, next_sweep;
    u64 lossy_until;
};

static void process_free(void *pointer)
{
    struct process *process = pointer;
    g_array_unref(process->mappings);
    g_free(process);
}

struct processes *processes_new(void)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    processes->queue = g_array_new(false, false, sizeof(struct change));
    return processes;
}

void processes_free(struct processes *processes)
{
    g_hash_table_unref(processes->by_pid);
    g_array_unref(processes->queue);
    g_free(processes);
}

static struct process *find(const struct processes *processes, u32 pid)
{
    return g_hash_table_lookup(processes->by_pid, GUINT_TO_POINTER(pid));
}

static struct process *find_followed(const struct processes *processes, u32 pid)
{
    struct process *process = find(processes, pid);
    return process && process->is_followed ? process : NULL;
}

static struct process *start(struct processes *processes, u32 pid, bool is_followed, u64 time)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){.pid = pid,
                                .mappings = g_array_new(false, false, sizeof(struct mapping)),
                                .version = ++processes->versions,
                                .start_time = time,
                                .origin_pid = pid,
                                .origin_start_time = time,
                                .is_followed = is_followed,
                                .thread_count = 1};
    process->serial = process->version;
    g_hash_table_insert(processes->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

/* An executable stack mostly comes of assembly that lacks a note, not of a JIT compiler. */
static bool is_generated(const struct mapping *mapping)
{
    return mapping->is_anonymous && !g_str_has_prefix(mapping->path, "[stack");
}

static void trim_start(struct mapping *mapping, u64 start)
{
    mapping->offset += start - mapping->span.start;
    mapping->span.start = start;
}

/* Unmapping is not reported, and need not be: only new code at an address outdates the old. */
static void map(struct process *process, const struct mapping *added)
{
    GArray *mappings = process->mappings;
    guint first = (guint)array_count_at_or_below(mappings, struct mapping, added->span.start);
    guint end = (guint)array_count_at_or_below(mappings, struct mapping, added->span.end - 1);
    if (first && g_array_index(mappings, struct mapping, first - 1).span.end > added->span.start)
        first--;

    process->has_generated_code |= is_generated(added);
    struct mapping pieces[3];
    guint count = 0;
    if (first < end &&
        g_array_index(mappings, struct mapping, first).span.start < added->span.start) {
        pieces[count] = g_array_index(mappings, struct mapping, first);
        pieces[count++].span.end = added->span.start;
    }
    pieces[count++] = *added;
    if (first < end &&
        g_array_index(mappings, struct mapping, end - 1).span.end > added->span.end) {
        pieces[count] = g_array_index(mappings, struct mapping, end - 1);
        trim_start(&pieces[count++], added->span.end);
    }
    g_array_insert_vals(g_array_remove_range(mappings, first, end - first), first, pieces, count);
}

static void apply_fork(struct processes *processes, const struct change *change)
{
    struct process *parent = find_followed(processes, change->parent_pid);
    if (change->pid == change->parent_pid) {
        if (parent)
            parent->thread_count++;
        return;
    }
    struct process *child = start(processes, change->pid, parent, change->time);
    if (parent) {
        process_set_mappings(processes, child, parent->mappings);
        child->origin_pid = parent->origin_pid;
        child->origin_start_time = parent->origin_start_time;
    }
}

static void apply(struct processes *processes, const struct change *change)
{
    struct process *process = find_followed(processes, change->pid);
    switch (change->kind) {
    case CHANGE_MAP:
        if (process) {
            map(process, &change->mapping);
            process->version = ++processes->versions;
        }
        break;
    case CHANGE_EXEC:
        start(processes, change->pid, change->time >= processes->lossy_until,
              process && !process->has_generated_code ? process->start_time : change->time);
        break;
    case CHANGE_FORK:
        apply_fork(processes, change);
        break;
    case CHANGE_EXIT:
        if (process && --process->thread_count == 0)
            g_hash_table_remove(processes->by_pid, GUINT_TO_POINTER(change->pid));
        break;
    case CHANGE_LOST:
        g_hash_table_remove_all(processes->by_pid);
        processes->lossy_until = MAX(processes->lossy_until, change->until);
        break;
    }
}

void processes_queue(struct processes *processes, const struct change *change)
{
    g_array_append_vals(processes->queue, change, 1);
    processes->is_sorted = false;
}

static gboolean is_stale(void *pid, void *pointer, void *now)
{
    (void)pid;
    const struct process *process = pointer;
    return !process->is_followed && process->last_seen + UNFOLLOWED_LIFETIME < *(u64 *)now;
}

void processes_advance(struct processes *processes, u64 time)
{
    GArray *queue = processes->queue;
    if (!processes->is_sorted) {
        array_sort_by_address(g_array_remove_range(queue, 0, processes->applied));
        processes->applied = 0;
        processes->is_sorted = true;
    }
    while (processes->applied < queue->len &&
           g_array_index(queue, struct change, processes->applied).time <= time)
        apply(processes, &g_array_index(queue, struct change, processes->applied++));

    processes->now = time;
    if (time >= processes->next_sweep) {
        g_hash_table_foreach_remove(processes->by_pid, is_stale, &time);
        processes->next_sweep = time + UNFOLLOWED_LIFETIME;
    }
}

struct process *processes_get(struct processes *processes, u32 pid)
{
    struct process *process = find(processes, pid);
    if (!process)
        process = start(processes, pid, false, 0);
    process->last_seen = processes->now;
    return process;
}

void process_set_mappings(struct processes *processes, struct process *process,
                          const GArray *mappings)
{
    g_array_set_size(process->mappings, 0);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        g_array_append_val(process->mappings, g_array_index(mappings, struct mapping, i));
        process->has_generated_code |= is_generated(&g_array_index(mappings, struct mapping, i));
    }
    process->version = ++processes->versions;
}

struct mapping *process_find_mapping(const struct process *process, u64 address)
{
    size_t after = array_count_at_or_below(process->mappings, struct mapping, address);
    struct mapping *mapping =
        after ? &g_array_index(process->mappings, struct mapping, after - 1) : NULL;
    return mapping && span_has(mapping->span, address) ? mapping : NULL;
}
