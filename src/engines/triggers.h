/* The events that can be sampled, as -e names them. */
#pragma once

#include <linux/perf_event.h>

#include "base/types.h"

/* The type of an event that is not perf's, but is sampled by uprobes in GHC's runtime. */
#define TRIGGER_OF_GHC 0xffffffffU

enum ghc_event {
    GHC_NO_EVENT,
    GHC_ALLOCATION,
    GHC_BLOCKING,
};

struct trigger {
    const char *name, *unit;
    /* What a time event covers. An event that covers neither is a count. */
    bool covers_running, covers_waiting;
    /* The perf event that fires for samples on a CPU. */
    u32 type;
    u64 config;
};

/* The default comes first, and a nameless entry last. */
extern const struct trigger triggers[];

static inline bool trigger_is_time(const struct trigger *trigger)
{
    return trigger->covers_running || trigger->covers_waiting;
}

/*
 * A clock or a hardware counter fires `frequency` times a second. Any other event fires once in
 * `period` occurrences, as a hardware counter also does if that is not 0.
 */
struct perf_event_attr trigger_attributes(const struct trigger *trigger, u32 frequency, u64 period);

/* The event that fires as a thread leaves its CPU. */
struct perf_event_attr trigger_on_each_switch(void);
