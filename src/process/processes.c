#include "process/processes.h"

#include "base/clock.h"
#include "base/search.h"

/*
 * No record says when an unfollowed process ends, so one that has not run for this long is dropped.
 */
constexpr u64 UNFOLLOWED_LIFETIME = 10 * SECOND;
/* The teardown of a process is sampled after the record of its end. */
constexpr u64 AFTERLIFE = 250 * MILLISECOND;

struct processes {
    GHashTable *by_pid;
    GArray *queue;
    guint applied; /* of the queue's changes */
    bool is_sorted, is_past;
    u64 versions, now, next_sweep;
    u64 lossy_until;
};

static void process_free(void *pointer)
{
    struct process *process = pointer;
    g_array_unref(process->mappings);
    g_hash_table_unref(process->threads);
    g_free(process);
}

void change_clear(struct change *change)
{
    mapping_clear(&change->mapping);
}

struct processes *processes_new(void)
{
    struct processes *processes = g_new0(struct processes, 1);
    processes->by_pid = g_hash_table_new_full(nullptr, nullptr, nullptr, process_free);
    processes->queue = g_array_new(false, false, sizeof(struct change));
    g_array_set_clear_func(processes->queue, (GDestroyNotify)change_clear);
    return processes;
}

struct processes *processes_new_of_past(void)
{
    struct processes *processes = processes_new();
    processes->is_past = true;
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
    return process && process->is_followed ? process : nullptr;
}

static struct process *start(struct processes *processes, u32 pid, bool is_followed, u64 time)
{
    struct process *process = g_new(struct process, 1);
    *process =
        (struct process){.pid = pid,
                         .mappings = mappings_new(),
                         .version = ++processes->versions,
                         .start_time = processes->is_past ? 0 : time,
                         .origin_pid = pid,
                         .origin_start_time = processes->is_past ? 0 : time,
                         .is_past = processes->is_past,
                         .is_followed = is_followed,
                         .threads = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    process->serial = process->version;
    g_hash_table_insert(processes->by_pid, GUINT_TO_POINTER(pid), process);
    return process;
}

static void name_thread(struct process *process, u32 tid, struct task_name name)
{
    g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), g_memdup2(&name, sizeof name));
    if (tid == process->pid)
        process->name = name;
}

/* An executable stack mostly comes of assembly that lacks a note, not of a JIT compiler. */
static bool is_generated(const struct mapping *mapping)
{
    return mapping->is_anonymous && !g_str_has_prefix(mapping->path, "[stack");
}

/* Unmapping is not reported, and need not be: only new code at an address outdates the old. */
static void map(struct processes *processes, struct process *process, const struct mapping *added)
{
    struct mapping copy = mapping_copy(added);
    g_array_insert_vals(process->mappings, mappings_unmap(process->mappings, copy.span), &copy, 1);
    process->has_generated_code |= is_generated(added);
    process->version = ++processes->versions;
}

static void apply_fork(struct processes *processes, const struct change *change)
{
    struct process *parent = find_followed(processes, change->parent_pid), *child = parent;
    if (change->pid != change->parent_pid)
        child = start(processes, change->pid, parent || processes->is_past, change->time);
    if (!parent)
        return;
    name_thread(child, change->tid, process_label(parent, change->parent_tid).name);
    if (child != parent) {
        process_set_mappings(processes, child, parent->mappings);
        child->origin_pid = parent->origin_pid;
        child->origin_start_time = parent->origin_start_time;
    }
}

static void apply_exit(struct process *process, const struct change *change)
{
    process->last_to_exit = process_label(process, change->tid);
    g_hash_table_remove(process->threads, GUINT_TO_POINTER(change->tid));
    if (g_hash_table_size(process->threads))
        return;
    process->is_followed = false;
    process->has_exited = true;
    process->last_seen = change->time;
}

/* A thread may be reported twice, by its own event and by one that it inherited. */
static void apply(struct processes *processes, const struct change *change)
{
    struct process *process = find_followed(processes, change->pid);
    if (!process && processes->is_past && change->kind != CHANGE_EXIT)
        process = start(processes, change->pid, true, 0);
    switch (change->kind) {
    case CHANGE_MAP:
        if (process)
            map(processes, process, &change->mapping);
        break;
    case CHANGE_EXEC:
        process =
            start(processes, change->pid, change->time >= processes->lossy_until,
                  process && !process->has_generated_code ? process->start_time : change->time);
        name_thread(process, change->pid, change->name);
        break;
    case CHANGE_NAME:
        if (process)
            name_thread(process, change->tid, change->name);
        break;
    case CHANGE_FORK:
        apply_fork(processes, change);
        break;
    case CHANGE_EXIT:
        if (process)
            apply_exit(process, change);
        break;
    case CHANGE_LOST:
        g_hash_table_remove_all(processes->by_pid);
        processes->lossy_until = MAX(processes->lossy_until, change->until);
        break;
    }
}

void processes_queue(struct processes *processes, const struct change *change)
{
    struct change copy = *change;
    copy.mapping = mapping_copy(&change->mapping);
    g_array_append_val(processes->queue, copy);
    processes->is_sorted = false;
}

static gboolean is_stale(void *, void *pointer, void *now)
{
    const struct process *process = pointer;
    return !process->is_followed &&
           process->last_seen + (process->has_exited ? AFTERLIFE : UNFOLLOWED_LIFETIME) <
               *(u64 *)now;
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
        processes->next_sweep = time + AFTERLIFE;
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

GArray *processes_list(struct processes *processes)
{
    GArray *pids = g_array_new(false, false, sizeof(u32));
    GHashTableIter all;
    g_hash_table_iter_init(&all, processes->by_pid);
    for (struct process *process; g_hash_table_iter_next(&all, nullptr, (void **)&process);)
        if (!process->has_exited)
            g_array_append_val(pids, process->pid);
    return pids;
}

void processes_each_mapping(const struct processes *processes,
                            void (*visit)(void *context, const struct mapping *mapping),
                            void *context)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, processes->by_pid);
    for (struct process *process; g_hash_table_iter_next(&all, nullptr, (void **)&process);)
        for (guint i = 0; i < process->mappings->len; i++)
            visit(context, &g_array_index(process->mappings, struct mapping, i));
}

struct process *processes_restart(struct processes *processes, u32 pid)
{
    struct task_status status = {};
    tasks_read_status(pid, pid, &status);
    struct process *process = start(processes, pid, false, status.start_time);
    process->last_seen = processes->now;
    return process;
}

static const struct change *pending_change(const struct processes *processes, guint index)
{
    index += processes->applied;
    return index < processes->queue->len ? &g_array_index(processes->queue, struct change, index)
                                         : nullptr;
}

bool processes_may_adopt(const struct processes *processes, u32 pid)
{
    const struct change *change = nullptr;
    for (guint i = 0; (change = pending_change(processes, i)); i++) {
        bool is_birth = change->kind == CHANGE_FORK && change->parent_pid != change->pid;
        if (change->kind == CHANGE_LOST ||
            (change->pid == pid && (is_birth || change->kind == CHANGE_EXEC)))
            return false;
    }
    return processes->now >= processes->lossy_until;
}

void processes_adopt(struct processes *processes, u32 pid, const GArray *mappings)
{
    if (!processes_may_adopt(processes, pid))
        return;
    struct process *process = processes_restart(processes, pid);
    g_autoptr(GArray) threads = tasks_list_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        struct task_status status;
        u32 tid = g_array_index(threads, u32, i);
        bool is_there = tasks_read_status(pid, tid, &status);
        if (is_there && tid == pid)
            process->name = status.name;
        if (is_there && !task_has_ended(&status))
            name_thread(process, tid, status.name);
    }
    process->is_followed = g_hash_table_size(process->threads);
    process->has_exited = !process->is_followed;

    process_set_mappings(processes, process, mappings);
    const struct change *change = nullptr;
    for (guint i = 0; (change = pending_change(processes, i)); i++)
        if (change->pid == pid && change->kind == CHANGE_MAP)
            mappings_unmap(process->mappings, change->mapping.span);
}

bool process_has_thread(const struct process *process, u32 tid)
{
    return g_hash_table_contains(process->threads, GUINT_TO_POINTER(tid));
}

struct task_label process_label(const struct process *process, u32 tid)
{
    const struct task_name *name = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));
    if (!name && tid && tid == process->last_to_exit.tid)
        return process->last_to_exit;
    struct task_name of_process =
        *process->name.text ? process->name : (struct task_name){"[exited]"};
    return (struct task_label){process->pid, tid, name ? *name : of_process, of_process};
}

void process_set_mappings(struct processes *processes, struct process *process,
                          const GArray *mappings)
{
    g_array_set_size(process->mappings, 0);
    process->generation_read = 0;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        struct mapping copy = mapping_copy(&g_array_index(mappings, struct mapping, i));
        g_array_append_val(process->mappings, copy);
        process->has_generated_code |= is_generated(&copy);
    }
    process->version = ++processes->versions;
}

struct mapping *process_find_mapping(const struct process *process, u64 address)
{
    size_t after = array_count_at_or_below(process->mappings, struct mapping, address);
    struct mapping *mapping =
        after ? &g_array_index(process->mappings, struct mapping, after - 1) : nullptr;
    return mapping && span_has(mapping->span, address) ? mapping : nullptr;
}
