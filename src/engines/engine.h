/* An engine samples a selection and feeds a pipeline. Only the thread that runs it calls it. */
#pragma once

#include "base/error.h"
#include "engines/selection.h"
#include "engines/triggers.h"
#include "pipeline/pipeline.h"

struct engine_options {
    const struct selection *selection;
    const struct trigger *trigger;
    u32 frequency; /* 0 for the engine's own */
    u64 period;    /* of a counted event; likewise */
    bool keeps_idle;
    bool starts_paused; /* else sampling is turned on before a command starts */
    bool cross_checks;  /* walks each sample in user space too, and compares */
};

struct engine_counts {
    u64 lost_samples, lost_processes;
    u64 cpu_time;  /* of the selection, as far as the engine can see it */
    u64 late_time; /* during which it could not keep up with its own ticks */
    u64 cross_checked, disagreements;
};

/* Each engine's own state starts with this. */
struct engine {
    const struct engine_kind *kind;
    struct engine_options options;
    struct pipeline *pipeline;
    const struct processes *processes;
    bool has_kernel_frames;
    int stop_signal; /* that the last drain saw stop the command, where only a tracer sees that */
};

struct engine_kind {
    const char *name;
    u32 default_frequency;
    /* Sampling is off at first. */
    struct engine *(*open)(const struct engine *base, GError **error);
    void (*free)(struct engine *engine);
    /* Turning it off also drains, and leaves no thread of the selection waiting for wick. */
    void (*set_sampling)(struct engine *engine, bool is_on);
    /* Sleeps until there is work, `fd` is readable, or time is up. `fd` must signal SIGCHLD. */
    bool (*wait)(struct engine *engine, int fd, u64 timeout);
    /* Feeds the pipeline the samples taken so far. */
    void (*drain)(struct engine *engine);
    /* It can take a system call for each thread. */
    struct engine_counts (*counts)(struct engine *engine);
    /* Adds a pointer to each id of a stack that it keeps between calls. nullptr if it keeps none.
     */
    void (*list_stacks)(struct engine *engine, GPtrArray *ids);
};

/* From the best to the one that asks for least. The list ends in nullptr. */
extern const struct engine_kind *const engine_kinds[];
extern const struct engine_kind bpf_engine, perf_engine, ptrace_engine;

/* Borrows `pipeline` and what `options` points to. */
struct engine *engine_new(const struct engine_kind *kind, const struct engine_options *options,
                          struct pipeline *pipeline, GError **error);
DECLARE_DESTRUCTOR(engine)

/* For the engines: whether a sample of the idle task is of idling, as opposed to an interrupt. */
bool engine_skips_as_idle(const struct engine *engine, const struct kernel_stack *kernel);

/* For the engines: fails if the kernel's timers cannot go at the frequency. */
bool engine_check_frequency(const struct engine *engine, GError **error);
