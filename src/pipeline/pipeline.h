/* From a raw sample to the profile: unwind, name, store. Every engine feeds this. */
#pragma once

#include "pipeline/locator.h"

struct pipeline_options {
    u32 max_depth;
    bool only_frame_pointers;
    struct debug_options debug;
};

/* What is known of a sample's user stack: frames that compact rules found, a snapshot, or both. */
struct raw_stack {
    const u64 *frames;
    u32 frame_count;
    enum cut cut; /* why the frames end or, with a snapshot, what it means if that is too short */
    const struct snapshot *snapshot;
    const struct rule_state *last; /* the state at the last frame, if the walk can go on from it */
    bool is_foreign;               /* the frames are another tool's, which has used no tables */
};

struct kernel_stack {
    const u64 *frames; /* innermost first, each inside its instruction */
    u32 count;
    bool is_cut;
};

enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_SLEEPING,
    ACTIVITY_COUNT,
};

struct raw_sample {
    u64 time; /* on the clock that mappings are on */
    u64 weight;
    u32 stack;
    enum activity activity;
    bool is_walked_in_kernel;
    u32 event; /* or 0 for that of pipeline_begin() */
};

/* Borrows `profile`. */
struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options);
DECLARE_DESTRUCTOR(pipeline)

const struct pipeline_options *pipeline_options(const struct pipeline *pipeline);
struct profile *pipeline_profile(struct pipeline *pipeline);
struct locator *pipeline_locator(struct pipeline *pipeline);

/* Sets what the samples are of, and the time from which theirs count. */
void pipeline_begin(struct pipeline *pipeline, const char *event, const char *unit, u64 time);

void pipeline_set_start(struct pipeline *pipeline, u64 time);

/* The walk is for the next pipeline_stack(). If whole, it may lack outer frames that are known. */
const struct walk *pipeline_unwind(struct pipeline *pipeline, const struct process *process,
                                   const struct raw_stack *stack);

/*
 * The profile's id for a stack that was seen at `time`. `walk` is nullptr for a thread that has no
 * user stack, as in exit or execve, and `kernel` is nullptr for one that has no kernel frames.
 */
u32 pipeline_stack(struct pipeline *pipeline, const struct process *process, u64 time,
                   const struct walk *walk, const struct kernel_stack *kernel);

/* A stack of which nothing is known. */
u32 pipeline_missing_stack(struct pipeline *pipeline, enum cut cut);

/* Whether a kernel frame of the stack has a name that starts in one of these ways. */
bool pipeline_passes_through(struct pipeline *pipeline, const struct kernel_stack *kernel,
                             const char *const *prefixes);

void pipeline_store(struct pipeline *pipeline, const struct task_label *task,
                    const struct raw_sample *sample);

/* Each does to the profile what profile_drop_threads() and its like do, and forgets those ids. */
void pipeline_drop_threads(struct pipeline *pipeline);
void pipeline_drop_stacks(struct pipeline *pipeline);
void pipeline_drop_locations(struct pipeline *pipeline, const GPtrArray *held);
