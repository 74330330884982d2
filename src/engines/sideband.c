#include "engines/sideband.h"

#include <poll.h>

#include "base/clock.h"
#include "engines/event_set.h"
#include "process/perf_records.h"
#include "process/procfs.h"

enum {
    SMALLEST_RING = 32 << 10,
    /* A mapping with the longest path, and the record of a loss before it. */
    RECORD_MAX = PATH_MAX + 256,
};

struct sideband {
    const struct selection *selection;
    struct rings *rings;
    struct event_set *events;
    struct processes *processes;
    u64 read_until, last_record_time;
    u64 first_cpu_time; /* of a wide selection */
};

static struct event_set *open_events(const struct sideband *sideband, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK, /* which counts time in the kernel in any case */
        .exclude_kernel = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
    };
    /* A process may leave a cgroup, map other code, and come back. */
    static const struct selection machine = {SELECT_MACHINE};
    const struct selection *watched =
        selection_is_wide(sideband->selection) ? &machine : sideband->selection;
    return event_set_open(watched, &attributes, 1, sideband->rings, error);
}

static void adopt(struct sideband *sideband, u32 pid)
{
    if (!processes_may_adopt(sideband->processes, pid))
        return;
    g_autoptr(GArray) mappings = procfs_read_mappings(pid);
    sideband_drain(sideband);
    processes_adopt(sideband->processes, pid, mappings);
}

struct sideband *sideband_open(const struct selection *selection, size_t ring_size, GError **error)
{
    owned(sideband) sideband = g_new0(struct sideband, 1);
    sideband->selection = selection;
    sideband->processes = processes_new();
    if (!(sideband->rings = rings_new((struct span){SMALLEST_RING, ring_size}, error)) ||
        !(sideband->events = open_events(sideband, error)))
        return nullptr;
    if (selection_is_wide(selection))
        sideband->first_cpu_time = selection_cpu_time(selection);
    if (selection->kind != SELECT_COMMAND) {
        sideband_drain(sideband);
        processes_advance(sideband->processes, sideband->read_until);
        g_autoptr(GArray) pids = selection_list(selection);
        for (guint i = 0; i < pids->len; i++)
            adopt(sideband, g_array_index(pids, u32, i));
    }
    return g_steal_pointer(&sideband);
}

void sideband_free(struct sideband *sideband)
{
    g_clear_pointer(&sideband->events, event_set_free);
    g_clear_pointer(&sideband->rings, rings_free);
    processes_free(sideband->processes);
    g_free(sideband);
}

struct processes *sideband_processes(struct sideband *sideband)
{
    return sideband->processes;
}

static bool take_record(void *context, struct bytes record)
{
    struct sideband *sideband = context;
    auto_change change = {};
    memcpy(&sideband->last_record_time, record.data + record.size - sizeof(u64), sizeof(u64));
    if (perf_record_parse_change(record, sideband->last_record_time, &change))
        processes_queue(sideband->processes, &change);
    return true;
}

void sideband_drain(struct sideband *sideband)
{
    sideband->read_until = clock_now();
    for (guint i = 0; i < rings_count(sideband->rings); i++) {
        if (rings_drain(sideband->rings, i, take_record, sideband) + RECORD_MAX <=
            rings_size(sideband->rings))
            continue;
        /* The kernel tells of a loss only with the next record that fits, which may never come. */
        struct change loss = {
            .time = sideband->last_record_time, .kind = CHANGE_LOST, .until = clock_now()};
        processes_queue(sideband->processes, &loss);
    }
}

struct process *sideband_process_at(struct sideband *sideband, u32 pid, u64 time)
{
    if (time >= sideband->read_until)
        sideband_drain(sideband);
    processes_advance(sideband->processes, time);
    return processes_get(sideband->processes, pid);
}

struct process *sideband_follow(struct sideband *sideband, u32 pid, u64 time)
{
    const struct process *process = sideband_process_at(sideband, pid, time);
    if (pid && !process->is_followed && !process->has_exited)
        adopt(sideband, pid);
    return processes_get(sideband->processes, pid);
}

void sideband_each_thread(struct sideband *sideband, void (*visit)(void *context, u32 pid, u32 tid),
                          void *context)
{
    /* Only the records know of orphans, and only /proc of what a loss has made wick forget. */
    g_autoptr(GArray) pids = selection_list(sideband->selection);
    if (!selection_is_wide(sideband->selection)) {
        g_autoptr(GArray) known = processes_list(sideband->processes);
        g_array_append_vals(pids, known->data, known->len);
    }
    for (guint i = 0; i < pids->len; i++) {
        u32 pid = g_array_index(pids, u32, i);
        const struct process *process = processes_get(sideband->processes, pid);
        if (!process->is_followed && !process->has_exited)
            adopt(sideband, pid);
        g_autoptr(GArray) threads = tasks_list_threads(pid);
        for (guint j = 0; j < threads->len; j++)
            visit(context, pid, g_array_index(threads, u32, j));
    }
}

u64 sideband_cpu_time(struct sideband *sideband)
{
    if (!selection_is_wide(sideband->selection))
        return event_set_read(sideband->events, 1).count;
    u64 total = selection_cpu_time(sideband->selection);
    return total - MIN(total, sideband->first_cpu_time);
}

void sideband_catch_up(struct sideband *sideband, u64 time)
{
    sideband_drain(sideband);
    processes_advance(sideband_processes(sideband), time - MIN(time, SECOND));
}

bool sideband_wait(const struct sideband *sideband, int samples_fd, int fd, u64 timeout)
{
    struct pollfd fds[] = {{fd, POLLIN}, {samples_fd, POLLIN}, {rings_fd(sideband->rings), POLLIN}};
    struct timespec limit = timespec_of(timeout);
    ppoll(fds, G_N_ELEMENTS(fds), &limit, nullptr);
    return fds[0].revents;
}
