/*
 * Walks the stack of a thread that is holding still, and reads its memory as the walk needs it.
 * A thread that sleeps need not be stopped for that, since /proc shows where it is.
 */
#pragma once

#include <sys/user.h>

#include "pipeline/pipeline.h"

/* Borrows both. */
struct capture *capture_new(struct pipeline *pipeline, struct processes *processes);
DECLARE_DESTRUCTOR(capture)

enum glimpse {
    GLIMPSE_TAKEN,
    GLIMPSE_AWAKE, /* it was not asleep throughout, or has gone */
    GLIMPSE_REFUSED,
};

struct sleeper {
    u64 time; /* at which it was asleep */
    u32 stack;
    enum cut cut; /* which may be for want of a register that stopping the thread would show */
    s64 call;     /* the number of the system call that it is in, or -1 */
    u64 fourth_argument;
};

enum glimpse capture_sleeper(struct capture *capture, u32 pid, u32 tid, struct sleeper *sleeper);

/* A stack that was copied whole, so that its thread can go on before the walk. */
struct stack_image {
    u64 address;
    GBytes *bytes;
};

/* Whether the process's program keeps stacks elsewhere too, so that an image would not do. */
bool capture_needs_more_than_images(struct capture *capture, u32 pid);

/* False if the stack has no known end, as an alternate one or a coroutine's has not. */
bool capture_image(u32 pid, u32 tid, const struct user_regs_struct *registers,
                   struct stack_image *image);

/* The stack of a thread that ptrace holds or, with an `image`, did hold. */
u32 capture_stopped(struct capture *capture, u32 pid, u32 tid,
                    const struct user_regs_struct *registers, const struct stack_image *image);
