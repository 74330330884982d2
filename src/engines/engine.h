/* An engine samples a target and feeds a pipeline. It works only within the calls below. */
#pragma once

#include "base/error.h"
#include "pipeline/pipeline.h"

struct engine_options {
    pid_t pid; /* followed from its next execve on, with all its threads and children */
    u32 frequency;
    bool cross_checks; /* walks each sample in user space too, and compares */
};

struct engine_counts {
    u64 elapsed;
    u64 cpu_time; /* of the target, whether sampling was on or not */
    u64 lost_samples, lost_processes;
    u64 cross_checked, disagreements;
};

/* Borrows `pipeline`. Sampling is off at first. */
struct engine *engine_new(const struct engine_options *options, struct pipeline *pipeline,
                          GError **error);
DECLARE_DESTRUCTOR(engine)

void engine_set_sampling(struct engine *engine, bool is_on);

/* Sleeps until there is urgent work, `fd` is readable, or time is up. Says whether `fd` is. */
bool engine_wait(struct engine *engine, int fd, u64 timeout);

/* Feeds the pipeline the samples taken so far. */
void engine_drain(struct engine *engine);

/* Ends sampling for good, and drains. */
void engine_stop(struct engine *engine);

struct engine_counts engine_counts(const struct engine *engine);
