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
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "engines/access.h"
#include "engines/bpf/loader.h"
#include "engines/bpf/spills.h"
#include "engines/bpf/teacher.h"
#include "engines/engine.h"
#include "engines/timesheet.h"
#include "process/procfs.h"

/* After spills that taught the kernel nothing, more of them wake nobody for this long. */
#define NAP (10 * MILLISECOND)
/* A record's time is taken a moment before it is written, and a host can stretch that moment. */
#define LATENESS (100 * MILLISECOND)

struct bpf {
    struct engine base;
    struct programs *programs;
    struct sideband *sideband;
    struct ring_buffer *ring;
    struct spills *spills;
    struct pager *pager;
    struct timesheet *timesheet; /* if the event covers waiting */

    u32 kernel_depth_limit;
    u64 timer_period; /* on average; 0 for other events */
    u64 next_detuning;
    double detuning;
    u64 drain_until;
    struct record_header last_header;
    bool has_spilled, has_taught;
    struct engine_counts counts;
};

/* /proc shows the present, which is the truth about a sample only if its generation still holds. */
static void reread_mappings(struct bpf *engine, struct process *process,
                            const struct sample_record *sample)
{
    bool is_outdated = !process->is_followed || process->moves_read != sample->moves;
    g_autoptr(GArray) mappings = procfs_read_mappings(process->pid);
    if (mappings->len &&
        programs_generation(engine->programs, sample->target) == sample->generation) {
        process_set_mappings(sideband_processes(engine->sideband), process, mappings);
        process->moves_read = sample->moves;
    } else if (is_outdated) {
        process_set_mappings(sideband_processes(engine->sideband), process, nullptr);
    }
    process->generation_read = sample->generation;
}

static struct process *find_process(struct bpf *engine, const struct sample_record *sample)
{
    struct process *process =
        sideband_process_at(engine->sideband, sample->pid, sample->header.time);
    if (!sample->user_frames || process->generation_read == sample->generation)
        return process;
    /* Even a followed process has no record of code that it moved with mremap(). */
    u64 pc = sample->frames[sample->kernel_frames] & FRAME_ADDRESS_MASK;
    if (!process->is_followed || process->moves_read != sample->moves ||
        !process_find_mapping(process, pc))
        reread_mappings(engine, process, sample);
    return process;
}

static enum cut cut_of(const struct bpf *engine, enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_TOO_DEEP:
        return CUT_DEPTH;
    case OUTCOME_32_BIT:
        return CUT_32_BIT;
    case OUTCOME_STUCK: /* and no spill came */
    case OUTCOME_HASKELL:
        return pipeline_options(engine->base.pipeline)->only_frame_pointers ? CUT_FRAME_POINTER
                                                                            : CUT_BUFFER_FULL;
    default:
        return CUT_NONE;
    }
}

static void cross_check(struct bpf *engine, const struct raw_stack *kernel, const struct walk *walk)
{
    bool agree = walk->cut == CUT_NONE && walk->count == kernel->frame_count;
    for (u32 i = 0; agree && i < walk->count; i++)
        agree = walk->frames[i].frame == (kernel->frames[i] & ~FRAME_VETTED);
    engine->counts.cross_checked++;
    engine->counts.disagreements += !agree;
}

static const struct walk *unwind(struct bpf *engine, const struct process *process,
                                 const struct sample_record *sample)
{
    const struct spill *spill = spills_find(engine->spills, &sample->header);
    struct raw_stack stack = {sample->frames + sample->kernel_frames, sample->user_frames,
                              .cut = cut_of(engine, sample->outcome)};

    if (spill) {
        stack.snapshot = &spill->snapshot;
        stack.last = sample->outcome == OUTCOME_STUCK ? &spill->last : nullptr;
        stack.cut = spill->is_ring_full ? CUT_BUFFER_FULL : CUT_NONE;
    }
    const struct walk *walk = pipeline_unwind(engine->base.pipeline, process, &stack);
    if (spill && !spill->is_ring_full && sample->outcome == OUTCOME_ROOT)
        cross_check(engine, &stack, walk);

    bool needs_teaching = sample->outcome == OUTCOME_STUCK || walk->cut == CUT_BAD_INFO;
    if (needs_teaching && !walk->only_frame_pointers) {
        struct binaries *binaries = locator_binaries(pipeline_locator(engine->base.pipeline));
        engine->has_spilled = true;
        engine->has_taught |=
            teach_kernel(engine->pager, binaries, process, sample->generation, walk);
    }
    return walk;
}

static void take_sample(struct bpf *engine, const struct sample_record *record)
{
    struct kernel_stack kernel = {record->frames, record->kernel_frames,
                                  record->kernel_frames >= engine->kernel_depth_limit};
    if (!record->pid && engine_skips_as_idle(&engine->base, &kernel))
        return;
    struct pipeline *pipeline = engine->base.pipeline;
    const struct process *process = find_process(engine, record);
    const struct walk *walk = record->user_frames ? unwind(engine, process, record) : nullptr;
    struct raw_sample sample = {
        .time = record->header.time,
        .weight = engine->timer_period ? engine->timer_period : record->weight,
        .stack = pipeline_stack(pipeline, process, record->header.time, walk, &kernel),
        .is_walked_in_kernel =
            (record->outcome != OUTCOME_STUCK && record->outcome != OUTCOME_HASKELL) ||
            pipeline_options(pipeline)->only_frame_pointers,
    };
    struct task_label task = {record->pid, record->tid};
    memcpy(&task.name, record->thread_name, sizeof task.name);
    memcpy(&task.process_name, record->process_name, sizeof task.process_name);

    if (record->occasion == OCCASION_EVENT) {
        pipeline_store(pipeline, &task, &sample);
        return;
    }
    timesheet_show(engine->timesheet, &task, &sample);
    timesheet_leave(engine->timesheet, &task, sample.time,
                    record->occasion == OCCASION_BLOCKED ? ACTIVITY_SLEEPING : ACTIVITY_RUNNABLE);
}

static void notice_losses(struct bpf *engine, struct record_header header)
{
    if ((s32)(header.losses - engine->last_header.losses) < 0) /* it was overtaken on its way */
        return;
    if (header.losses != engine->last_header.losses && engine->timesheet)
        timesheet_interrupt(engine->timesheet, engine->last_header.time);
    engine->last_header = header;
}

/* A negative result makes libbpf return, so that a flood cannot keep the caller from its chores. */
static int take_record(void *context, void *data, size_t)
{
    struct bpf *engine = context;
    const struct record_header *header = data;
    const struct thread_record *thread = data;
    notice_losses(engine, *header);
    switch ((enum record_type)header->type) {
    case RECORD_SAMPLE:
        take_sample(engine, data);
        break;
    case RECORD_HIT:
        break;
    case RECORD_PAGE:
        spills_add_page(engine->spills, data);
        break;
    case RECORD_REGISTERS:
        spills_add_registers(engine->spills, data);
        break;
    case RECORD_WAKE:
        timesheet_wake(engine->timesheet, (u32)thread->tid, header->time);
        break;
    case RECORD_RESUME:
        timesheet_remove(engine->timesheet, (u32)thread->tid, header->time);
        break;
    }
    return header->time > engine->drain_until ? -EAGAIN : 0;
}

/*
 * Samples cost more in some code than in other, which can pull a loop of nearly the timer's period
 * into step with it. So the rate is a little above its mean and as much below in turn. A restart
 * loses half a period, which it makes up for.
 */
static void detune_timer(struct bpf *engine, u64 now)
{
    enum {
        PERIODS = 100
    };
    if (!engine->timer_period || now < engine->next_detuning)
        return;
    engine->detuning = engine->detuning > 0 ? -engine->detuning : g_random_double_range(0.02, 0.05);
    u64 interval = MAX(PERIODS * engine->timer_period, 100 * MILLISECOND);
    double rate = 1 + engine->detuning + 0.5 * (double)engine->timer_period / (double)interval;
    if (engine->next_detuning)
        programs_set_period(engine->programs, (u64)((double)engine->timer_period / rate));
    engine->next_detuning = now + interval;
}

static void bpf_drain(struct engine *base)
{
    struct bpf *engine = (struct bpf *)base;
    engine->has_spilled = engine->has_taught = false;
    u64 until = engine->drain_until = clock_now();
    detune_timer(engine, until);
    sideband_drain(engine->sideband);
    u32 losses = (u32)__atomic_load_n(&engine->programs->control->lost_samples, __ATOMIC_SEQ_CST);
    if (ring_buffer__consume(engine->ring) >= 0) {
        notice_losses(engine, (struct record_header){.losses = losses, .time = until});
        processes_advance(sideband_processes(engine->sideband), until - LATENESS);
    }
    if (engine->timesheet)
        timesheet_settle(engine->timesheet, until);
}

static bool bpf_wait(struct engine *base, int fd, u64 timeout)
{
    struct bpf *engine = (struct bpf *)base;
    bool naps = engine->has_spilled && !engine->has_taught;
    if (naps || (engine->timesheet && timesheet_has_unseen(engine->timesheet)))
        timeout = MIN(timeout, NAP);
    u32 *wakeup = &engine->programs->control->wakeup;
    __atomic_store_n(wakeup, naps ? WAKE_WHEN_FILLING : WAKE_ON_SPILL, __ATOMIC_SEQ_CST);
    bool is_ready = sideband_wait(engine->sideband, engine->programs->ring_fd, fd, timeout);
    __atomic_store_n(wakeup, WAKE_NEVER, __ATOMIC_RELAXED);
    return is_ready;
}

static void bpf_set_sampling(struct engine *base, bool is_on)
{
    struct bpf *engine = (struct bpf *)base;
    u64 now = clock_now();
    programs_set_sampling(engine->programs, is_on);
    if (!is_on)
        bpf_drain(base);
    if (engine->timesheet)
        (is_on ? timesheet_open : timesheet_close)(engine->timesheet, now);
}

static struct engine_counts bpf_counts(struct engine *base)
{
    struct bpf *engine = (struct bpf *)base;
    struct engine_counts counts = engine->counts;
    counts.cpu_time = sideband_cpu_time(engine->sideband);
    counts.lost_samples = engine->programs->control->lost_samples;
    counts.lost_processes = engine->programs->control->lost_processes;
    return counts;
}

static void bpf_list_stacks(struct engine *base, GPtrArray *ids)
{
    const struct bpf *engine = (struct bpf *)base;
    if (engine->timesheet)
        timesheet_list_stacks(engine->timesheet, ids);
}

static const char *name_in_kernel(void *programs, u64 address)
{
    return programs_kernel_name(programs, address);
}

static struct settings settings_of(const struct engine *base)
{
    static const enum admission admissions[] = {[SELECT_COMMAND] = ADMIT_AT_EXEC,
                                                [SELECT_PROCESSES] = ADMIT_LISTED,
                                                [SELECT_CGROUP] = ADMIT_IN_CGROUP,
                                                [SELECT_MACHINE] = ADMIT_ALL};
    const struct selection *selection = base->options.selection;
    const struct pipeline_options *unwinding = pipeline_options(base->pipeline);
    struct stat cgroup;
    return (struct settings){
        .admission = admissions[selection->kind],
        .cgroup = selection->cgroup && stat(selection->cgroup, &cgroup) == 0 ? cgroup.st_ino : 0,
        .first_pid = selection->pids ? g_array_index(selection->pids, u32, 0) : 0,
        .max_depth = unwinding->max_depth,
        .follows_waits = base->options.trigger->covers_waiting,
        .only_frame_pointers = unwinding->only_frame_pointers,
        .always_spills = base->options.cross_checks};
}

struct sideband_opening {
    const struct selection *selection;
    GError *error;
};

static void *open_sideband(void *context)
{
    struct sideband_opening *opening = context;
    return sideband_open(opening->selection, SIDEBAND_RING, &opening->error);
}

/* The first per-task event makes the kernel wait for an RCU grace period, so load meanwhile. */
static bool load(struct bpf *engine, GError **error)
{
    locator_prepare_libc(pipeline_locator(engine->base.pipeline));
    struct sideband_opening opening = {engine->base.options.selection};
    GThread *opener = g_thread_new("wick-open", open_sideband, &opening);
    engine->programs = programs_load(settings_of(&engine->base), error);
    engine->sideband = g_thread_join(opener);
    if (engine->programs && opening.error)
        g_propagate_error(error, g_steal_pointer(&opening.error));
    g_clear_error(&opening.error);
    if (!engine->programs || !engine->sideband)
        return false;
    engine->ring = ring_buffer__new(engine->programs->ring_fd, take_record, engine, nullptr);
    return engine->ring || fail_errno(error, "cannot map the ring buffer");
}

/* The kernel adds the children of those that are listed, so only a few rounds find any others. */
static void admit_processes(struct bpf *engine)
{
    enum {
        ROUNDS = 3
    };
    for (int round = 0, added = 1; added && round < ROUNDS; round++) {
        g_autoptr(GArray) pids = selection_list(engine->base.options.selection);
        added = 0;
        for (guint i = 0; i < pids->len; i++)
            added += programs_admit(engine->programs, g_array_index(pids, u32, i));
    }
}

static bool hook_events(struct bpf *engine, GError **error)
{
    const struct engine_options *options = &engine->base.options;
    const struct trigger *trigger = options->trigger;
    if (trigger->covers_waiting &&
        !programs_hook_event(engine->programs, trigger_on_each_switch(), error))
        return false;
    if (trigger->covers_waiting && !trigger->covers_running)
        return true;
    u64 period = options->period ? options->period : trigger->type == PERF_TYPE_SOFTWARE;
    struct perf_event_attr attributes = trigger_attributes(trigger, options->frequency, period);
    engine->timer_period = trigger->covers_running ? attributes.sample_period : 0;
    attributes.exclude_idle =
        options->selection->kind != SELECT_MACHINE && trigger->type == PERF_TYPE_SOFTWARE;
    return programs_hook_event(engine->programs, attributes, error);
}

static struct engine *bpf_open(const struct engine *base, GError **error)
{
    if (!access_check_bpf(error) || !engine_check_frequency(base, error))
        return nullptr;
    struct bpf *engine = g_new0(struct bpf, 1);
    engine->base = *base;
    engine->base.has_kernel_frames = true;
    owned(engine) result = &engine->base;
    engine->kernel_depth_limit = (u32)CLAMP(
        procfs_sysctl("kernel/perf_event_max_stack", KERNEL_FRAMES_MAX), 1, KERNEL_FRAMES_MAX);
    if (!load(engine, error) || !hook_events(engine, error))
        return nullptr;
    if (base->options.selection->kind == SELECT_PROCESSES)
        admit_processes(engine);
    engine->base.processes = sideband_processes(engine->sideband);
    engine->spills = spills_new(engine->programs->cpu_count);
    engine->pager = pager_new(engine->programs->table);
    if (base->options.trigger->covers_waiting)
        engine->timesheet = timesheet_new(base->pipeline, engine->sideband,
                                          SECOND / base->options.frequency, false);
    locator_set_kernel_namer(pipeline_locator(base->pipeline), name_in_kernel, engine->programs);
    return g_steal_pointer(&result);
}

static void bpf_free(struct engine *base)
{
    struct bpf *engine = (struct bpf *)base;
    g_clear_pointer(&engine->timesheet, timesheet_free);
    g_clear_pointer(&engine->pager, pager_free);
    g_clear_pointer(&engine->spills, spills_free);
    g_clear_pointer(&engine->ring, ring_buffer__free);
    g_clear_pointer(&engine->sideband, sideband_free);
    g_clear_pointer(&engine->programs, programs_free);
    g_free(engine);
}

const struct engine_kind bpf_engine = {
    "bpf",    999,       bpf_open,   bpf_free,        bpf_set_sampling,
    bpf_wait, bpf_drain, bpf_counts, bpf_list_stacks,
};
