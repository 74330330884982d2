/*
 * What the perf engine asks the kernel to record, and a record cut down to the bytes that matter.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "isa/registers.h"

/* Each asks for the layout that reading_new() expects. */
void readings_ask_for_stacks(struct perf_event_attr *attributes, u32 stack_size);
void readings_ask_for_switches(struct perf_event_attr *attributes);

enum reading_type {
    READING_SAMPLE,
    READING_PREEMPTED,
    READING_BLOCKED,
    READING_RESUMED,
    READING_EXITED,
    READING_LOST,
    READING_OTHER,
};

struct reading {
    enum reading_type type;
    u32 pid, tid;
    u32 kind; /* of its event, for the owner to set */
    u64 time, id;

    /* The rest is of a sample. */
    u64 period;
    struct registers registers; /* none is known in a thread of the kernel's */
    bool is_32_bit, is_in_kernel;
    bool is_stack_clipped; /* the copy is full, so the stack may go on */
    u32 kernel_count, stack_size;
    u64 kernel_frames[]; /* and after those, the stack from the stack pointer up */
};

u64 reading_time_of(struct bytes record);

/* To be freed with g_free(). Of an event that has a fixed period, the sample's is 0. */
struct reading *reading_new(struct bytes record, const struct perf_event_attr *source);

static inline struct bytes reading_stack(const struct reading *reading)
{
    return (struct bytes){(const u8 *)(reading->kernel_frames + reading->kernel_count),
                          reading->stack_size};
}
