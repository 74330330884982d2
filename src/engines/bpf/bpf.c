/*
 * The BPF engine. The kernel side is a cache in front of the one complete unwinder.
 *
 * A timer on each CPU runs a program that walks the interrupted thread's stack with the compact
 * rules that it has, and sends only return addresses. Where it lacks a rule it spills: it sends the
 * registers and the stack's pages instead. User space finishes that sample, so none is dropped, and
 * then teaches the kernel the rules around each of its frames and the process's mappings.
 *
 * A walk in the kernel cannot be redone, so it must never use stale mappings. A hook gives a
 * process a new generation whenever it maps code, the kernel uses only mappings that were published
 * for that very generation, and they are published only in answer to a sample that carried it.
 *
 * Mappings come from perf's records, on the same clock as samples. Before a sample is looked at,
 * the records up to its time have been applied.
 */
#include "engines/engine.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "engines/bpf/loader.h"
#include "engines/bpf/spills.h"
#include "engines/bpf/teacher.h"
#include "engines/sideband.h"
#include "process/procfs.h"

/* After spills that taught the kernel nothing, more of them wake nobody for this long. */
#define NAP (10 * MILLISECOND)

struct engine {
    struct engine_options options;
    struct pipeline *pipeline;
    struct programs *programs;
    struct sideband *sideband;
    struct ring_buffer *ring;
    struct processes *processes;
    struct spills *spills;
    struct pager *pager;

    u32 event, kernel_depth_limit;
    u64 start_time, period;
    u64 changes_read_until, drain_until;
    bool has_spilled, has_taught;
    struct engine_counts counts;
};

static void read_changes(struct engine *engine)
{
    engine->changes_read_until = clock_now();
    sideband_drain(engine->sideband, engine->processes);
}

/* /proc shows the present, which is the truth about a sample only if its generation still holds. */
static void reread_mappings(struct engine *engine, struct process *process,
                            const struct sample_record *sample)
{
    bool is_outdated = !process->is_followed || process->moves_read != sample->moves;
    process->generation_read = sample->generation;
    g_autoptr(GArray) mappings = procfs_read_mappings(process->pid);
    if (mappings->len &&
        programs_generation(engine->programs, sample->target) == sample->generation) {
        process_set_mappings(engine->processes, process, mappings);
        process->moves_read = sample->moves;
    } else if (is_outdated) {
        process_set_mappings(engine->processes, process, NULL);
    }
}

static struct process *find_process(struct engine *engine, const struct sample_record *sample)
{
    if (sample->header.time >= engine->changes_read_until)
        read_changes(engine);
    processes_advance(engine->processes, sample->header.time);
    struct process *process = processes_get(engine->processes, sample->pid);
    if (!sample->user_frames || process->generation_read == sample->generation)
        return process;
    /* Even a followed process has no record of code that it moved with mremap(). */
    u64 pc = sample->frames[sample->kernel_frames] & FRAME_ADDRESS_MASK;
    if (!process->is_followed || process->moves_read != sample->moves ||
        !process_find_mapping(process, pc))
        reread_mappings(engine, process, sample);
    return process;
}

static enum cut cut_of(const struct engine *engine, enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_TOO_DEEP:
        return CUT_DEPTH;
    case OUTCOME_32_BIT:
        return CUT_32_BIT;
    case OUTCOME_STUCK: /* and no spill came */
        return pipeline_options(engine->pipeline)->only_frame_pointers ? CUT_FRAME_POINTER
                                                                       : CUT_BUFFER_FULL;
    default:
        return CUT_NONE;
    }
}

static void cross_check(struct engine *engine, const struct raw_stack *kernel,
                        const struct walk *walk)
{
    bool agree = walk->cut == CUT_NONE && walk->count == kernel->frame_count;
    for (u32 i = 0; agree && i < walk->count; i++)
        agree = walk->frames[i].frame == (kernel->frames[i] & ~FRAME_VETTED);
    engine->counts.cross_checked++;
    engine->counts.disagreements += !agree;
}

static const struct walk *unwind(struct engine *engine, const struct process *process,
                                 const struct sample_record *sample)
{
    const struct spill *spill = spills_find(engine->spills, sample);
    struct raw_stack stack = {sample->frames + sample->kernel_frames, sample->user_frames,
                              .cut = cut_of(engine, sample->outcome)};
    if (spill) {
        stack.snapshot = &spill->snapshot;
        stack.last = sample->outcome == OUTCOME_STUCK ? &spill->last : NULL;
        stack.cut = spill->is_ring_full ? CUT_BUFFER_FULL : CUT_NONE;
    }
    const struct walk *walk = pipeline_unwind(engine->pipeline, process, &stack);
    if (spill && sample->outcome == OUTCOME_ROOT)
        cross_check(engine, &stack, walk);

    bool needs_teaching = sample->outcome == OUTCOME_STUCK || walk->cut == CUT_BAD_INFO;
    if (needs_teaching && !walk->only_frame_pointers) {
        struct binaries *binaries = locator_binaries(pipeline_locator(engine->pipeline));
        engine->has_spilled = true;
        engine->has_taught |=
            teach_kernel(engine->pager, binaries, process, sample->generation, walk);
    }
    return walk;
}

static void take_sample(struct engine *engine, const struct sample_record *record)
{
    const struct process *process = find_process(engine, record);
    const struct walk *walk = record->user_frames ? unwind(engine, process, record) : NULL;
    struct raw_sample sample = {
        .time = record->header.time,
        .start_time = engine->start_time,
        .weight = engine->period,
        .event = engine->event,
        .tid = record->tid,
        .thread_name = record->thread_name,
        .process_name = record->process_name,
        .kernel_frames = record->frames,
        .kernel_frame_count = record->kernel_frames,
        .is_kernel_stack_cut = record->kernel_frames >= engine->kernel_depth_limit,
        .is_walked_in_kernel = record->outcome != OUTCOME_STUCK ||
                               pipeline_options(engine->pipeline)->only_frame_pointers,
    };
    pipeline_store(engine->pipeline, process, &sample, walk);
}

/* A negative result makes libbpf return, so that a flood cannot keep the caller from its chores. */
static int take_record(void *context, void *data, size_t size)
{
    (void)size;
    struct engine *engine = context;
    const struct record_header *header = data;
    if (header->type == RECORD_PAGE)
        spills_add_page(engine->spills, data);
    else if (header->type == RECORD_REGISTERS)
        spills_add_registers(engine->spills, data);
    else
        take_sample(engine, data);
    return header->time > engine->drain_until ? -EAGAIN : 0;
}

static const char *name_in_kernel(const void *programs, u64 address)
{
    return programs_kernel_name(programs, address);
}

struct sideband_opening {
    pid_t pid;
    GError *error;
};

static void *open_sideband(void *context)
{
    struct sideband_opening *opening = context;
    return sideband_open(opening->pid, &opening->error);
}

/* The first per-task event makes the kernel wait for an RCU grace period, so load meanwhile. */
static bool open_kernel_side(struct engine *engine, GError **error)
{
    const struct pipeline_options *unwinding = pipeline_options(engine->pipeline);
    struct sideband_opening opening = {.pid = engine->options.pid};
    GThread *opener = g_thread_new("wick-open", open_sideband, &opening);
    engine->programs =
        programs_load((struct settings){.first_pid = (u32)engine->options.pid,
                                        .max_depth = unwinding->max_depth,
                                        .only_frame_pointers = unwinding->only_frame_pointers,
                                        .always_spills = engine->options.cross_checks},
                      error);
    engine->sideband = g_thread_join(opener);
    if (engine->programs && opening.error)
        g_propagate_error(error, g_steal_pointer(&opening.error));
    g_clear_error(&opening.error);
    if (!engine->programs || !engine->sideband)
        return false;

    engine->ring = ring_buffer__new(engine->programs->ring_fd, take_record, engine, NULL);
    if (!engine->ring)
        return fail_errno(error, "cannot map the ring buffer");
    return programs_start_timers(engine->programs, engine->period, error);
}

struct engine *engine_new(const struct engine_options *options, struct pipeline *pipeline,
                          GError **error)
{
    s64 rate_limit = procfs_sysctl("kernel/perf_event_max_sample_rate", G_MAXINT64);
    if (options->frequency > rate_limit) {
        fail(
            error,
            "-F %u is above this kernel's limit of %lld (sysctl kernel.perf_event_max_sample_rate)",
            options->frequency, rate_limit);
        return NULL;
    }
    owned(engine) engine = g_new0(struct engine, 1);
    engine->options = *options;
    engine->pipeline = pipeline;
    engine->period = SECOND / options->frequency;
    engine->kernel_depth_limit = (u32)CLAMP(
        procfs_sysctl("kernel/perf_event_max_stack", KERNEL_FRAMES_MAX), 1, KERNEL_FRAMES_MAX);
    if (!open_kernel_side(engine, error))
        return NULL;
    engine->processes = processes_new();
    engine->spills = spills_new(engine->programs->cpu_count);
    engine->pager = pager_new(engine->programs->table);
    locator_set_kernel_namer(pipeline_locator(pipeline), name_in_kernel, engine->programs);

    struct profile *profile = pipeline_profile(pipeline);
    struct event event = {.name = profile_add_string(profile, "cpu")};
    event.unit = profile_add_string(profile, "nanoseconds");
    engine->event = profile_add_event(profile, event);
    profile->facts.engine = profile_add_string(profile, "bpf");
    profile->facts.frequency = options->frequency;
    engine->start_time = clock_now();
    return g_steal_pointer(&engine);
}

void engine_free(struct engine *engine)
{
    g_clear_pointer(&engine->pager, pager_free);
    g_clear_pointer(&engine->spills, spills_free);
    g_clear_pointer(&engine->processes, processes_free);
    g_clear_pointer(&engine->ring, ring_buffer__free);
    g_clear_pointer(&engine->sideband, sideband_free);
    g_clear_pointer(&engine->programs, programs_free);
    g_free(engine);
}

void engine_set_sampling(struct engine *engine, bool is_on)
{
    __atomic_store_n(&engine->programs->control->is_sampling, is_on, __ATOMIC_SEQ_CST);
}

bool engine_wait(struct engine *engine, int fd, u64 timeout)
{
    bool naps = engine->has_spilled && !engine->has_taught;
    u32 *wakeup = &engine->programs->control->wakeup;
    __atomic_store_n(wakeup, naps ? WAKE_WHEN_FILLING : WAKE_ON_SPILL, __ATOMIC_SEQ_CST);
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN},
                           {.fd = engine->programs->ring_fd, .events = POLLIN},
                           {.fd = sideband_fd(engine->sideband), .events = POLLIN}};
    poll(fds, G_N_ELEMENTS(fds), (int)((naps ? MIN(timeout, NAP) : timeout) / MILLISECOND) + 1);
    __atomic_store_n(wakeup, WAKE_NEVER, __ATOMIC_RELAXED);
    return fds[0].revents;
}

void engine_drain(struct engine *engine)
{
    engine->has_spilled = engine->has_taught = false;
    read_changes(engine);
    engine->drain_until = engine->changes_read_until;
    /* A sample's time is taken a moment before its record is written, so stay a little behind. */
    if (ring_buffer__consume(engine->ring) >= 0)
        processes_advance(engine->processes, engine->drain_until - 100 * MILLISECOND);
}

void engine_stop(struct engine *engine)
{
    programs_stop_timers(engine->programs);
    engine_drain(engine);
}

struct engine_counts engine_counts(const struct engine *engine)
{
    struct engine_counts counts = engine->counts;
    counts.elapsed = clock_now() - engine->start_time;
    counts.cpu_time = sideband_cpu_time(engine->sideband);
    counts.lost_samples = engine->programs->control->lost_samples;
    counts.lost_processes = engine->programs->control->lost_processes;
    return counts;
}
