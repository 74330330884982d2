#include "probe/ghc_engine.h"

#include "base/clock.h"
#include "engines/access.h"
#include "engines/sideband.h"
#include "probe/ghc_sites.h"
#include "probe/traced.h"

enum {
    FIRST_PERIOD = 32 << 10,
    LAST_PERIOD = 4 << 20,
};

struct ghc_engine {
    struct engine base;
    GArray *descriptions;
    struct plan *plan;
    struct probe_kernel *kernel;
    struct sideband *sideband;
    struct traced *traced;

    /* Only one thread can be the tracer, and it must be so before the command starts. */
    GThread *tracer;
    GAsyncQueue *errands, *replies;
    GError *error;
};

/* The tracer waits for nothing but errands. Its caller waits meanwhile, so they share all. */
static void *serve_errands(void *context)
{
    struct ghc_engine *engine = context;
    engine->traced =
        traced_new(engine->plan, engine->kernel, engine->base.options.selection, &engine->error);
    for (;;) {
        g_async_queue_push(engine->replies, engine);
        if (g_async_queue_pop(engine->errands) != engine)
            break;
        engine->base.stop_signal = traced_serve(engine->traced);
    }
    g_clear_pointer(&engine->traced, traced_free);
    return nullptr;
}

static bool start_tracer(struct ghc_engine *engine, GError **error)
{
    engine->tracer = g_thread_new("wick-trace", serve_errands, engine);
    g_async_queue_pop(engine->replies);
    if (engine->error)
        g_propagate_error(error, engine->error);
    return engine->traced;
}

/* Puts the code that was allocating in place of the runtime's heap check. */
static void skip_heap_check(struct ghc_engine *engine, const struct process *process,
                            const struct hit_record *record, struct walk *walk)
{
    const struct probe_site *site = engine->plan->sites->pdata[record->site];
    if (!(record->roles & ROLE_ALLOCATION) || walk->count < 3 ||
        walk->frames[1].site->code != walk->frames[0].site->code)
        return;
    enum ghc_retry retry = ghc_sites_retry_at(site->file, walk->frames[1].site->address);
    struct walk_frame closure = {record->place | FRAME_EXACT};
    if (retry == RETRY_CLOSURE &&
        (closure.site =
             locator_site(pipeline_locator(engine->base.pipeline), process, closure.frame)))
        walk->frames[1] = closure;
    u32 skipped = retry == RETRY_RETURN ? 2 : 1;
    walk->frames += skipped;
    walk->count -= skipped;
}

static void take_hit(void *context, const struct hit_record *record, const struct spill *spill)
{
    struct ghc_engine *engine = context;
    struct pipeline *pipeline = engine->base.pipeline;
    struct raw_sample sample = {record->header.time, record->weight};
    const struct process *process = sideband_follow(engine->sideband, record->pid, sample.time);
    if (spill) {
        struct walk walk = *spill_unwind(spill, pipeline, process);
        skip_heap_check(engine, process, record, &walk);
        sample.stack = pipeline_stack(pipeline, process, sample.time, &walk, nullptr);
    } else {
        sample.stack = pipeline_missing_stack(pipeline, CUT_BUFFER_FULL);
    }
    struct task_label task = {record->pid, record->tid};
    memcpy(&task.name, record->thread_name, sizeof task.name);
    memcpy(&task.process_name, record->process_name, sizeof task.process_name);
    pipeline_store(pipeline, &task, &sample);
}

static struct engine *ghc_open(const struct engine *base, GError **error)
{
    const struct engine_options *options = &base->options;
    if (selection_is_wide(options->selection)) {
        fail(error, "%s needs a command or -p", options->trigger->name);
        return nullptr;
    }
    if (!access_check_bpf(error))
        return nullptr;
    struct ghc_engine *engine = g_new(struct ghc_engine, 1);
    *engine = (struct ghc_engine){*base, descriptions_new(), .errands = g_async_queue_new(),
                                  .replies = g_async_queue_new()};
    owned(engine) result = &engine->base;
    const struct pipeline_options *unwinding = pipeline_options(base->pipeline);
    enum ghc_event event = (enum ghc_event)options->trigger->config;
    engine->plan =
        plan_new(&(struct plan_options){engine->descriptions, unwinding->debug, .sampled = event});
    u32 period = options->period || event == GHC_ALLOCATION ? (u32)options->period : 1;
    struct trace_settings settings = {.period = period ? period : FIRST_PERIOD,
                                      .longest_period = period ? period : LAST_PERIOD,
                                      .max_depth = unwinding->max_depth,
                                      .streams = true,
                                      .has_stacks = true};
    if (!(engine->kernel = probe_kernel_new(settings, 0, take_hit, engine, error)) ||
        !(engine->sideband = sideband_open(options->selection, SIDEBAND_RING, error)))
        return nullptr;
    engine->base.processes = sideband_processes(engine->sideband);
    return start_tracer(engine, error) ? g_steal_pointer(&result) : nullptr;
}

static void ghc_free(struct engine *base)
{
    struct ghc_engine *engine = (struct ghc_engine *)base;
    g_async_queue_push(engine->errands, "end");
    g_clear_pointer(&engine->tracer, g_thread_join);
    g_async_queue_unref(engine->errands);
    g_async_queue_unref(engine->replies);
    g_clear_pointer(&engine->sideband, sideband_free);
    g_clear_pointer(&engine->kernel, probe_kernel_free);
    plan_free(engine->plan);
    g_array_unref(engine->descriptions);
    g_free(engine);
}

static void ghc_drain(struct engine *base)
{
    struct ghc_engine *engine = (struct ghc_engine *)base;
    g_async_queue_push(engine->errands, engine);
    g_async_queue_pop(engine->replies);
    sideband_catch_up(engine->sideband, probe_kernel_drained_until(engine->kernel));
    probe_kernel_drain(engine->kernel);
    profile_take_notes(pipeline_profile(base->pipeline), engine->plan->notes);
}

static void ghc_set_sampling(struct engine *base, bool is_on)
{
    probe_kernel_control(((struct ghc_engine *)base)->kernel)->is_on = is_on;
    if (!is_on)
        ghc_drain(base);
}

static bool ghc_wait(struct engine *base, int fd, u64 timeout)
{
    struct ghc_engine *engine = (struct ghc_engine *)base;
    return sideband_wait(engine->sideband, probe_kernel_fd(engine->kernel), fd, timeout);
}

static struct engine_counts ghc_counts(struct engine *base)
{
    struct ghc_engine *engine = (struct ghc_engine *)base;
    return (struct engine_counts){probe_kernel_control(engine->kernel)->lost_hits,
                                  .cpu_time = sideband_cpu_time(engine->sideband)};
}

const struct engine_kind ghc_engine = {"bpf",    1,         ghc_open,  ghc_free, ghc_set_sampling,
                                       ghc_wait, ghc_drain, ghc_counts};
