#include "engines/sideband.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "engines/perf_event.h"
#include "process/perf_records.h"

enum {
    /* What kernel.perf_event_mlock_kb allows on each CPU by default. */
    RING_SIZE = 512 << 10,
    /* A mapping with the longest path, and the record of a loss before it. */
    RECORD_MAX = PATH_MAX + 256,
};

struct sideband {
    int epoll;
    GArray *rings;
};

static bool open_rings(struct sideband *sideband, pid_t pid, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .disabled = true,
        .enable_on_exec = true,
        .inherit = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = RING_SIZE / 4,
    };
    /* An event that children inherit can have a ring only if it is bound to one CPU. */
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        struct perf_ring ring = {.fd = perf_event_open(&attributes, pid, cpu)};
        if (ring.fd < 0 && errno == ENODEV) /* the CPU is offline */
            continue;
        if (ring.fd < 0)
            return fail_to_open_event(error, "the target's mappings");
        bool is_mapped = perf_ring_map(&ring, RING_SIZE, error);
        g_array_append_val(sideband->rings, ring);
        if (!is_mapped)
            return false;
        /* Edge-triggered, because an event whose task has gone stays hung up. */
        struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
        if (epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, ring.fd, &interest) != 0)
            return fail_errno(error, "cannot watch a perf ring");
    }
    return true;
}

struct sideband *sideband_open(pid_t pid, GError **error)
{
    owned(sideband) sideband = g_new(struct sideband, 1);
    sideband->epoll = epoll_create1(EPOLL_CLOEXEC);
    sideband->rings = g_array_new(false, false, sizeof(struct perf_ring));
    g_array_set_clear_func(sideband->rings, (GDestroyNotify)perf_ring_clear);
    return open_rings(sideband, pid, error) ? g_steal_pointer(&sideband) : NULL;
}

void sideband_free(struct sideband *sideband)
{
    g_array_unref(sideband->rings);
    fd_clear(&sideband->epoll);
    g_free(sideband);
}

int sideband_fd(const struct sideband *sideband)
{
    return sideband->epoll;
}

struct reading {
    struct processes *processes;
    u64 last_time;
};

static void take_record(void *context, struct bytes record)
{
    struct reading *reading = context;
    struct change change;
    if (perf_record_parse_change(record, &change))
        processes_queue(reading->processes, &change);
    reading->last_time = change.time;
}

void sideband_drain(struct sideband *sideband, struct processes *processes)
{
    struct epoll_event events[64];
    epoll_wait(sideband->epoll, events, G_N_ELEMENTS(events), 0);
    for (guint i = 0; i < sideband->rings->len; i++) {
        struct reading reading = {.processes = processes};
        struct perf_ring *ring = &g_array_index(sideband->rings, struct perf_ring, i);
        if (perf_ring_drain(ring, take_record, &reading) >= RECORD_MAX)
            continue;
        /* The kernel tells of a loss only with the next record that fits, which may never come. */
        struct change loss = {.time = reading.last_time, .kind = CHANGE_LOST, .until = clock_now()};
        processes_queue(processes, &loss);
    }
}

u64 sideband_cpu_time(const struct sideband *sideband)
{
    u64 total = 0;
    for (guint i = 0; i < sideband->rings->len; i++) {
        u64 time = 0;
        if (read(g_array_index(sideband->rings, struct perf_ring, i).fd, &time, sizeof time) > 0)
            total += time;
    }
    return total;
}
