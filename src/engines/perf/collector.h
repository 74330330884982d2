/*
 * Empties the rings of samples on a thread of its own, which does nothing else. A thread without
 * privilege gets only its fair share of a busy machine, and unwinding would use that up.
 */
#pragma once

#include "engines/event_set.h"
#include "engines/perf/sizer.h"

enum {
    SOURCES_MAX = 2
};

struct collector_options {
    const struct selection *selection;
    /* The events that take samples. */
    struct perf_event_attr sources[SOURCES_MAX];
    u32 source_count;
    bool follows_switches;
    bool starts_at_exec;
    u64 interval; /* the longest that a record waits in a ring */
};

struct collector *collector_new(const struct collector_options *options, GError **error);
DECLARE_DESTRUCTOR(collector)

/* Once it is off, every record so far is in a batch. */
void collector_set_sampling(struct collector *collector, bool is_on);

/* Readable when there is a batch. */
int collector_fd(const struct collector *collector);

struct batch {
    u64 until;       /* it has all the records up to this time that earlier batches lack */
    GArray *entries; /* in order of time */
    size_t size;
};

struct batch_entry {
    u64 time;
    struct reading *reading; /* its kind is SOURCE * COPY_SIZES + LEVEL */
};

DECLARE_DESTRUCTOR(batch)

/* The oldest batch, or nullptr. */
struct batch *collector_take(struct collector *collector);

/* The samples that found no room, in a ring or in a batch. */
u64 collector_count_lost(struct collector *collector);
