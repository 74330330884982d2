/* From a raw sample to the profile: unwind, name, store. Every engine feeds this. */
#pragma once

#include "pipeline/locator.h"

enum {
    TASK_NAME_SIZE = 16
};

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
};

struct raw_sample {
    u64 time;       /* on the clock that mappings are on */
    u64 start_time; /* of the recording, on that clock */
    u64 weight;
    u32 event;
    u32 tid;
    const char *thread_name, *process_name; /* of TASK_NAME_SIZE bytes */
    const u64 *kernel_frames;               /* innermost first, each inside its instruction */
    u32 kernel_frame_count;
    bool is_kernel_stack_cut;
    bool is_walked_in_kernel;
};

/* Borrows `profile`. */
struct pipeline *pipeline_new(struct profile *profile, const struct pipeline_options *options);
DECLARE_DESTRUCTOR(pipeline)

const struct pipeline_options *pipeline_options(const struct pipeline *pipeline);
struct profile *pipeline_profile(struct pipeline *pipeline);
struct locator *pipeline_locator(struct pipeline *pipeline);

/* The walk is for the next pipeline_store(). If whole, it may lack outer frames that are known. */
const struct walk *pipeline_unwind(struct pipeline *pipeline, const struct process *process,
                                   const struct raw_stack *stack);

/* `walk` is NULL for a thread that has no user stack, as in exit or execve. */
void pipeline_store(struct pipeline *pipeline, const struct process *process,
                    const struct raw_sample *sample, const struct walk *walk);
