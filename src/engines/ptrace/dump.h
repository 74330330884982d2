/* The stacks of all of a process's threads, once. */
#pragma once

#include "base/error.h"
#include "pipeline/pipeline.h"

struct dumped_thread {
    struct task_label task;
    char state; /* as ps shows it */
    u32 stack;
};

/*
 * Gives an array of struct dumped_thread, in order of id. Threads that sleep are not disturbed.
 * Those that run are stopped together, while their stacks are copied. If only some of them refuse,
 * it gives the array and sets `error` too.
 */
GArray *dump_threads(u32 pid, struct pipeline *pipeline, GError **error);
