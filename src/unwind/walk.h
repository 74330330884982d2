/* The walk from a sampled frame to its root, and the checks that every frame must pass. */
#pragma once

#include "unwind/code.h"
#include "unwind/cut.h"
#include "unwind/go_step.h"

struct walk_frame {
    u64 frame; /* the run-time address, with FRAME_EXACT */
    const struct site *site;
};

/* An address inside the instruction that a frame is at. */
static inline u64 frame_address(u64 frame)
{
    return (frame & FRAME_ADDRESS_MASK) - !(frame & FRAME_EXACT);
}

struct walk {
    /* The site of a frame in the sampled process; nullptr where no code is mapped. */
    const struct site *(*resolve)(void *context, u64 frame);
    /* The sampled process's memory as it is now, for generated code. */
    struct text_source memory;
    void *context;
    u32 max_depth;
    bool only_frame_pointers;
    bool has_generated_code; /* the process has */

    /* The result, innermost first. The caller provides room for `max_depth` frames. */
    struct walk_frame *frames;
    u32 count;
    enum cut cut;

    /* private */
    u32 certain_count; /* how many frames come before the first one in doubt; 0 if none is */
    struct go_thread go_thread;
};

/* A thread's state in user space, as a sample caught it. */
struct snapshot {
    struct registers registers;
    struct stack_copy stack;
    u64 first_sp;       /* the stack pointer that the process started with; 0 if not known */
    u64 thread_pointer; /* likewise */
    bool is_32_bit;     /* so that only its first frame can be had */
};

void walk_snapshot(struct walk *walk, const struct snapshot *snapshot);

/*
 * Checks one or more frames that compact rules found. It ends with `cut` unless they reach a root.
 */
void walk_frames(struct walk *walk, const u64 *frames, u32 count, enum cut cut);

/* The same, and then goes on from the last of them, which `state` describes. */
void walk_frames_and_resume(struct walk *walk, const u64 *frames, u32 count,
                            const struct rule_state *state, const struct snapshot *snapshot);
