#include "cli/sampler.h"

#include <fcntl.h>

#include "base/clock.h"
#include "views/text.h"

/* Where several engines meet the same obstacle, it is named once. */
static void say_refusals(const struct sampler *sampler)
{
    const char *const *reasons = (const char *const *)sampler->refusals->pdata;
    if (sampler->refusals->len == 1) {
        cli_say("%s", reasons[0]);
        return;
    }
    cli_say("no engine can do this here (see 'wick doctor')");
    for (guint i = 0; i < sampler->refusals->len && engine_kinds[i]; i++)
        cli_say("  %s: %s", engine_kinds[i]->name,
                i && g_str_equal(reasons[i], reasons[i - 1]) ? "the same" : reasons[i]);
}

static bool has_runtime(const char *path)
{
    struct object *object = path ? object_open_path(path) : nullptr;
    owned(binary) binary =
        object ? binary_new(object, &(struct debug_search){&(struct debug_options){}, path,
                                                           .root = AT_FDCWD})
               : nullptr;
    return binary && binary->sources.runtime;
}

/* The perf engine copies only the stack that a thread is on. */
static bool has_stacks_beyond_perf(const struct target *target, const struct selection *selection)
{
    if (selection_is_wide(selection) || !trigger_is_time(target->trigger) ||
        target->only_frame_pointers)
        return false;
    g_autofree char *path =
        selection->kind == SELECT_COMMAND
            ? g_find_program_in_path(target->argv[0])
            : g_strdup_printf("/proc/%u/exe", g_array_index(selection->pids, u32, 0));
    return has_runtime(path);
}

struct sampler *sampler_new(const struct target *target, const struct selection *selection,
                            struct pipeline *pipeline)
{
    owned(sampler) sampler = g_new(struct sampler, 1);
    *sampler = (struct sampler){
        .target = target, .pipeline = pipeline, .refusals = g_ptr_array_new_with_free_func(g_free)};
    struct engine_options options = {
        selection,          target->trigger, (u32)target->frequency, (u64)target->period,
        target->keeps_idle, target->delay,   target->cross_checks};
    const struct engine_kind *const only[] = {target->engine, nullptr};
    for (const struct engine_kind *const *kind = target->engine ? only : engine_kinds;
         *kind && !sampler->engine; kind++) {
        g_autoptr(GError) error = nullptr;
        if (*kind == &perf_engine && !target->engine && has_stacks_beyond_perf(target, selection))
            sampler->engine = engine_new(&ptrace_engine, &options, pipeline, nullptr);
        if (!sampler->engine && !(sampler->engine = engine_new(*kind, &options, pipeline, &error)))
            g_ptr_array_add(sampler->refusals, g_strdup(error->message));
    }
    if (!sampler->engine) {
        say_refusals(sampler);
        return nullptr;
    }
    locator_prepare_libc(pipeline_locator(pipeline));
    struct profile *profile = pipeline_profile(pipeline);
    bool has_rate = trigger_is_time(target->trigger) ||
                    (target->trigger->type == PERF_TYPE_HARDWARE && !target->period);
    profile->facts.engine = profile_add_string(profile, sampler->engine->kind->name);
    profile->facts.frequency = has_rate ? sampler->engine->options.frequency : 0;
    profile->facts.start_time = clock_read(CLOCK_REALTIME);
    sampler->opened = clock_now();
    pipeline_begin(pipeline, target->trigger->name, target->trigger->unit, sampler->opened);
    return g_steal_pointer(&sampler);
}

void sampler_free(struct sampler *sampler)
{
    g_clear_pointer(&sampler->engine, engine_free);
    g_ptr_array_unref(sampler->refusals);
    g_free(sampler);
}

static struct engine_counts count(const struct sampler *sampler)
{
    return sampler->engine->kind->counts(sampler->engine);
}

void sampler_set(struct sampler *sampler, bool is_on)
{
    if (is_on == sampler->is_on || sampler->ended)
        return;
    if (is_on)
        sampler->cpu_time_at_resume = count(sampler).cpu_time;
    if (!sampler->has_begun) {
        const struct trigger *trigger = sampler->target->trigger;
        pipeline_profile(sampler->pipeline)->facts.start_time = clock_read(CLOCK_REALTIME);
        pipeline_begin(sampler->pipeline, trigger->name, trigger->unit,
                       sampler->began = clock_now());
    }
    sampler->has_begun = true;
    sampler->is_on = is_on;
    sampler->engine->kind->set_sampling(sampler->engine, is_on);
    if (!is_on)
        sampler->cpu_time += count(sampler).cpu_time - sampler->cpu_time_at_resume;
}

void sampler_stop(struct sampler *sampler)
{
    u64 now = clock_now();
    sampler_set(sampler, false);
    sampler->ended = sampler->ended ? sampler->ended : now;
}

u64 sampler_follow_schedule(struct sampler *sampler)
{
    const struct target *target = sampler->target;
    u64 now = clock_now(), start = sampler->opened + target->delay;
    if (!sampler->has_begun && now < start)
        return start - now;
    if (!sampler->has_begun)
        sampler_set(sampler, true);
    u64 end = target->duration ? sampler->began + target->duration : G_MAXUINT64;
    return end - MIN(end, clock_now());
}

void sampler_note_facts(struct sampler *sampler, bool is_thorough)
{
    struct facts *facts = &pipeline_profile(sampler->pipeline)->facts;
    if (sampler->has_begun)
        facts->duration = (sampler->ended ? sampler->ended : clock_now()) - sampler->began;
    if (!is_thorough)
        return;
    struct engine_counts counts = count(sampler);
    facts->cpu_time =
        sampler->cpu_time + (sampler->is_on ? counts.cpu_time - sampler->cpu_time_at_resume : 0);
    facts->lost = counts.lost_samples;
}

/* What the engine misses, where wick chose it for want of a better one. */
static void say_what_is_missing(const struct sampler *sampler)
{
    const struct engine *engine = sampler->engine;
    const char *gain = engine->kind == &ptrace_engine
                           ? "kernel frames, and more samples at less cost"
                       : engine->has_kernel_frames
                           ? "stacks over 64 KB and the briefest threads"
                           : "time in the kernel, stacks over 64 KB and the briefest threads";
    cli_say("  by the %s engine; bpf, which takes root, would add %s (see 'wick doctor')",
            engine->kind->name, gain);
}

void sampler_summarise(const struct sampler *sampler)
{
    const struct target *target = sampler->target;
    struct engine_counts counts = count(sampler);
    if (sampler->refusals->len && !target->is_quiet)
        say_what_is_missing(sampler);
    if (!sampler->has_begun && !target->is_quiet)
        cli_say("  the recording ended before --delay did");
    if (sampler->was_paused && !target->is_quiet)
        cli_say("  SIGUSR1 paused the sampling for part of the run");
    if (counts.late_time > (sampler->ended - sampler->began) / 10 && !target->is_quiet)
        cli_say("  for %s, the CPUs were too busy for wick to keep its rate",
                format_time(counts.late_time).text);
    if (counts.lost_processes)
        cli_say("  some processes were not sampled, because the kernel had no memory to note them");
    if (target->cross_checks)
        cli_say("  cross-check: %llu of %llu walks in the kernel differ in user space",
                counts.disagreements, counts.cross_checked);
}
