/*
 * The perf engine, for a user without privilege. Every sample is a spill: the kernel copies the
 * registers and up to 64 KB of the stack, and the one unwinder walks them as they come in.
 *
 * Waiting is timed by perf's records of context switches. The stack of a thread that leaves its CPU
 * is sampled too where events in the kernel are allowed. Elsewhere the timesheet has to catch the
 * thread asleep.
 */
#include <sched.h>

#include "base/clock.h"
#include "engines/access.h"
#include "engines/engine.h"
#include "engines/perf/collector.h"
#include "engines/perf_event.h"
#include "engines/timesheet.h"
#include "process/procfs.h"
#include "symbols/kallsyms.h"

/* The most that samples may keep the caller from its chores. */
constexpr u64 DRAINING_MAX = 50 * MILLISECOND;

enum {
    /*
     * A sample of each fault would fill the ring in microseconds. A prime falls in no loop's step.
     */
    FAULT_PERIOD = 61,
};

struct perf {
    struct engine base;
    struct sideband *sideband;
    struct collector *collector;
    struct timesheet *timesheet; /* if the event covers waiting */
    struct kallsyms *kallsyms;
    u32 switch_source; /* the one that samples threads as they leave their CPUs, or SOURCES_MAX */
    u32 kernel_depth_limit;
    u64 period, last_time;
};

static const struct process *find_process(struct perf *engine, const struct reading *reading)
{
    /* A thread has given up its ids for the last moments of its exit. */
    u32 pid = reading->pid == G_MAXUINT32 ? 0 : reading->pid;
    return sideband_follow(engine->sideband, pid, reading->time);
}

/*
 * Moves return addresses back into their calls. An interrupted function may be at its first byte.
 */
static struct kernel_stack kernel_stack_of(struct perf *engine, struct reading *reading)
{
    enum {
        FUNCTION_ALIGNMENT = 16
    };
    static const char *const gates[] = {"asm_", nullptr};
    u64 *frames = reading->kernel_frames;
    for (u32 i = 1; i < reading->kernel_count; i++)
        frames[i] -= frames[i] % FUNCTION_ALIGNMENT ||
                     !pipeline_passes_through(engine->base.pipeline,
                                              &(struct kernel_stack){&frames[i - 1], 1}, gates);
    return (struct kernel_stack){frames, reading->kernel_count,
                                 reading->kernel_count >= engine->kernel_depth_limit};
}

static const struct walk *unwind(struct perf *engine, const struct process *process,
                                 const struct reading *reading, const struct kernel_stack *kernel)
{
    struct stack_piece piece = {reading->registers.value[REG_SP], reading_stack(reading)};
    struct snapshot snapshot = {reading->registers, {&piece, 1}, .is_32_bit = reading->is_32_bit};
    struct raw_stack stack = {.snapshot = &snapshot};
    if (reading->is_stack_clipped)
        stack.cut = reading->kind % COPY_SIZES ? CUT_BUFFER_FULL : CUT_OVER_64_KB;
    const struct walk *walk = pipeline_unwind(engine->base.pipeline, process, &stack);

    /* There, the registers are of a program that is gone. */
    static const char *const endings[] = {"load_elf_binary", "do_exit", nullptr};
    return walk->cut && pipeline_passes_through(engine->base.pipeline, kernel, endings) ? nullptr
                                                                                        : walk;
}

static void take_sample(struct perf *engine, struct reading *reading)
{
    struct pipeline *pipeline = engine->base.pipeline;
    struct kernel_stack kernel = kernel_stack_of(engine, reading);
    /* A task outside wick's PID namespace has the id 0 too. */
    if (!reading->pid && (reading->registers.known || engine_skips_as_idle(&engine->base, &kernel)))
        return;
    const struct process *process = find_process(engine, reading);
    const struct walk *walk =
        reading->registers.known ? unwind(engine, process, reading, &kernel) : nullptr;
    struct raw_sample sample = {reading->time, reading->period ? reading->period : engine->period,
                                pipeline_stack(pipeline, process, reading->time, walk, &kernel)};
    struct task_label task = process_label(process, process->pid ? reading->tid : 0);
    if (!reading->pid)
        task.name = task.process_name = (struct task_name){"swapper"};

    bool is_timed = engine->timesheet && process_has_thread(process, reading->tid);
    if (reading->kind / COPY_SIZES == engine->switch_source) {
        if (is_timed)
            timesheet_show(engine->timesheet, &task, &sample);
    } else if (is_timed) {
        timesheet_sample(engine->timesheet, &task, &sample);
    } else if (!engine->timesheet || engine->base.options.trigger->covers_running) {
        pipeline_store(pipeline, &task, &sample);
    }
}

static void take_switch(struct perf *engine, const struct reading *reading)
{
    const struct process *process = find_process(engine, reading);
    struct task_label task = process_label(process, reading->tid);
    if (reading->type == READING_EXITED || !process_has_thread(process, reading->tid))
        timesheet_remove(engine->timesheet, reading->tid, reading->time);
    else if (reading->type == READING_RESUMED)
        timesheet_resume(engine->timesheet, &task, reading->time);
    else
        timesheet_leave(engine->timesheet, &task, reading->time,
                        reading->type == READING_BLOCKED ? ACTIVITY_SLEEPING : ACTIVITY_RUNNABLE);
}

static void take_batch(struct perf *engine, const struct batch *batch)
{
    for (guint i = 0; i < batch->entries->len; i++) {
        struct reading *reading = g_array_index(batch->entries, struct batch_entry, i).reading;
        if (reading->type == READING_SAMPLE)
            take_sample(engine, reading);
        else if (reading->type != READING_LOST)
            take_switch(engine, reading);
        else if (engine->timesheet)
            timesheet_interrupt(engine->timesheet, reading->time);
    }
    engine->last_time = batch->until;
}

static void drain_until(struct perf *engine, u64 deadline)
{
    do {
        sideband_drain(engine->sideband);
        owned(batch) batch = collector_take(engine->collector);
        if (!batch)
            break;
        take_batch(engine, batch);
        processes_advance(sideband_processes(engine->sideband), batch->until);
    } while (clock_now() < deadline);
    if (engine->timesheet)
        timesheet_settle(engine->timesheet, engine->last_time);
}

static void perf_drain(struct engine *base)
{
    drain_until((struct perf *)base, clock_now() + DRAINING_MAX);
}

static bool perf_wait(struct engine *base, int fd, u64 timeout)
{
    struct perf *engine = (struct perf *)base;
    if (engine->timesheet && timesheet_has_unseen(engine->timesheet))
        timeout = MIN(timeout, 2 * engine->period);
    return sideband_wait(engine->sideband, collector_fd(engine->collector), fd, timeout);
}

static void perf_set_sampling(struct engine *base, bool is_on)
{
    struct perf *engine = (struct perf *)base;
    u64 now = clock_now();
    collector_set_sampling(engine->collector, is_on);
    if (!is_on)
        drain_until(engine, G_MAXUINT64);
    if (engine->timesheet)
        (is_on ? timesheet_open : timesheet_close)(engine->timesheet, now);
}

static struct engine_counts perf_counts(struct engine *base)
{
    struct perf *engine = (struct perf *)base;
    return (struct engine_counts){.lost_samples = collector_count_lost(engine->collector),
                                  .cpu_time = sideband_cpu_time(engine->sideband)};
}

/* Tries the most that will be asked, so that a refusal can name all that it takes. */
static bool try_event(struct perf_event_attr attributes, bool is_wide, GError **error)
{
    attributes.disabled = true;
    auto_close int fd = perf_event_open(&attributes, is_wide ? -1 : 0, sched_getcpu(), 0);
    return fd >= 0 || (error && access_fail_to_open_event(error, &attributes, is_wide ? -1 : 0));
}

/*
 * Between threads of one family, the kernel swaps events in place of switching them. A thread that
 * ends then takes the rest of another's period with it. From 6.12, asking for counts prevents that.
 */
static bool may_keep_periods(void)
{
    struct perf_event_attr probe = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = true,
                                    .inherit = true,
                                    .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID};
    return try_event(probe, false, nullptr);
}

static struct collector_options plan(struct perf *engine)
{
    const struct engine_options *options = &engine->base.options;
    const struct trigger *trigger = options->trigger;
    bool has_kernel = engine->base.has_kernel_frames =
        try_event(trigger_on_each_switch(), false, nullptr);
    bool is_software = trigger->type == PERF_TYPE_SOFTWARE;
    u64 period = options->period ? options->period : is_software;
    if (!options->period && is_software && trigger->config == PERF_COUNT_SW_PAGE_FAULTS)
        period = FAULT_PERIOD;
    struct perf_event_attr source = trigger_attributes(trigger, options->frequency, period);
    /* A switch happens only in the kernel, so there it is better refused than never seen. */
    source.exclude_kernel =
        !has_kernel && !(is_software && trigger->config == PERF_COUNT_SW_CONTEXT_SWITCHES);
    engine->period = source.sample_period;

    bool keeps_periods = !selection_is_wide(options->selection) && may_keep_periods();
    struct collector_options collecting = {
        options->selection,
        {source},
        1,
        trigger->covers_waiting,
        .starts_at_exec = options->selection->kind == SELECT_COMMAND && !options->starts_paused,
        .interval = trigger->covers_waiting && !has_kernel ? engine->period : 10 * MILLISECOND};
    engine->switch_source = SOURCES_MAX;
    if (trigger->covers_waiting && has_kernel) {
        engine->switch_source = trigger->covers_running;
        collecting.sources[engine->switch_source] = trigger_on_each_switch();
        collecting.source_count = engine->switch_source + 1;
    }
    for (u32 i = 0; i < collecting.source_count && keeps_periods; i++)
        collecting.sources[i].sample_type = PERF_SAMPLE_READ;
    return collecting;
}

static void perf_list_stacks(struct engine *base, GPtrArray *ids)
{
    const struct perf *engine = (struct perf *)base;
    if (engine->timesheet)
        timesheet_list_stacks(engine->timesheet, ids);
}

static const char *name_in_kernel(void *kallsyms, u64 address)
{
    return kallsyms_name(kallsyms, address);
}

/* Without privilege, the sideband's rings must leave nearly all locked memory to the samples. */
static size_t sideband_ring_size(void)
{
    struct access access = access_read();
    u64 cpus = (u64)sysconf(_SC_NPROCESSORS_ONLN);
    return access_has(&access, CAP_IPC_LOCK)
               ? SIDEBAND_RING
               : CLAMP(access.memlock / cpus / 16, 64 << 10, 256 << 10);
}

static struct engine *perf_open(const struct engine *base, GError **error)
{
    if (!engine_check_frequency(base, error))
        return nullptr;
    struct perf *engine = g_new0(struct perf, 1);
    engine->base = *base;
    owned(engine) result = &engine->base;
    const struct engine_options *options = &base->options;
    struct collector_options collecting = plan(engine);
    if (!try_event(collecting.sources[0], selection_is_wide(options->selection), error) ||
        !(engine->sideband = sideband_open(options->selection, sideband_ring_size(), error)) ||
        !(engine->collector = collector_new(&collecting, error)))
        return nullptr;
    engine->base.processes = sideband_processes(engine->sideband);
    engine->kernel_depth_limit =
        (u32)MAX(procfs_sysctl("kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH), 1);
    engine->kallsyms = kallsyms_new(KALLSYMS, engine->base.has_kernel_frames && kallsyms_base());
    locator_set_kernel_namer(pipeline_locator(base->pipeline), name_in_kernel, engine->kallsyms);
    if (options->trigger->covers_waiting)
        engine->timesheet = timesheet_new(base->pipeline, engine->sideband, engine->period,
                                          options->trigger->covers_running);
    return g_steal_pointer(&result);
}

static void perf_free(struct engine *base)
{
    struct perf *engine = (struct perf *)base;
    g_clear_pointer(&engine->timesheet, timesheet_free);
    g_clear_pointer(&engine->kallsyms, kallsyms_free);
    g_clear_pointer(&engine->collector, collector_free);
    g_clear_pointer(&engine->sideband, sideband_free);
    g_free(engine);
}

const struct engine_kind perf_engine = {
    "perf",    999,        perf_open,   perf_free,        perf_set_sampling,
    perf_wait, perf_drain, perf_counts, perf_list_stacks,
};
