#include "engines/engine.h"

#include "process/procfs.h"

const struct engine_kind *const engine_kinds[] = {&bpf_engine, &perf_engine, &ptrace_engine,
                                                  nullptr};

struct engine *engine_new(const struct engine_kind *kind, const struct engine_options *options,
                          struct pipeline *pipeline, GError **error)
{
    struct engine base = {kind, *options, pipeline};
    if (!options->frequency) {
        s64 limit = procfs_sysctl("kernel/perf_event_max_sample_rate", G_MAXINT);
        base.options.frequency = (u32)CLAMP(limit, 1, kind->default_frequency);
    }
    return kind->open(&base, error);
}

void engine_free(struct engine *engine)
{
    engine->kind->free(engine);
}

/* A timer cannot fire within a hard interrupt, but the work that one defers runs right after it. */
bool engine_skips_as_idle(const struct engine *engine, const struct kernel_stack *kernel)
{
    static const char *const interrupts[] = {"asm_sysvec_", "asm_common_interrupt", "__do_softirq",
                                             "handle_softirqs", nullptr};
    return !engine->options.keeps_idle &&
           !pipeline_passes_through(engine->pipeline, kernel, interrupts);
}

bool engine_check_frequency(const struct engine *engine, GError **error)
{
    s64 limit = procfs_sysctl("kernel/perf_event_max_sample_rate", G_MAXINT64);
    return engine->options.frequency <= limit || fail(error,
                                                      "-F %u is above this kernel's limit of %lld "
                                                      "(sysctl kernel.perf_event_max_sample_rate)",
                                                      engine->options.frequency, limit);
}
