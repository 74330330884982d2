/* An engine at work on a target: which one, when it samples, and what that has come to. */
#pragma once

#include "cli/target.h"

struct sampler {
    struct engine *engine;
    bool has_begun, is_on;
    bool was_paused; /* by a signal */

    /* private */
    const struct target *target;
    struct pipeline *pipeline;
    GPtrArray *refusals; /* of the engines that came before */
    u64 opened, began, ended;
    u64 cpu_time, cpu_time_at_resume;
};

/* Takes the engine that was asked for, or the best that works. It prints why none does. */
struct sampler *sampler_new(const struct target *target, const struct selection *selection,
                            struct pipeline *pipeline);
DECLARE_DESTRUCTOR(sampler)

/* Follows --delay and -d. Returns how long until the next of those is due, or 0 once time is up. */
u64 sampler_follow_schedule(struct sampler *sampler);

/* Before the delay is over, turning it on ends the delay. */
void sampler_set(struct sampler *sampler, bool is_on);
void sampler_stop(struct sampler *sampler);

/*
 * Brings the profile's facts up to date. Those that cost a call for each thread need `is_thorough`.
 */
void sampler_note_facts(struct sampler *sampler, bool is_thorough);

/* Prints the lines of the closing summary that are about the engine. */
void sampler_summarise(const struct sampler *sampler);
