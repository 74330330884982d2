/*
 * Perf events of a few kinds that cover a selection: one of each kind on every CPU and, unless the
 * selection is wide, on every thread. New threads and children inherit them.
 */
#pragma once

#include "engines/rings.h"
#include "engines/selection.h"

/* Borrows `rings`. A kind is known by its index. For a command, one that is on starts at execve. */
struct event_set *event_set_open(const struct selection *selection,
                                 const struct perf_event_attr *kinds, u32 kind_count,
                                 const struct rings *rings, GError **error);
DECLARE_DESTRUCTOR(event_set)

/* Turns on the kinds whose bits are set, and the others off. */
void event_set_switch(struct event_set *set, u32 wanted);

/*
 * The kind of a record with this PERF_SAMPLE_ID, or -1 if it is to be dropped: a thread that was
 * born while the set was being opened may have two events of a kind. One thread may call this
 * while another calls the rest.
 */
int event_set_kind_of(struct event_set *set, u64 id, u32 tid, u64 time);

struct event_totals {
    u64 count;
    u64 lost; /* records that found no room */
};

/* Over the kinds whose bits are set. It takes a system call for each event. */
struct event_totals event_set_read(struct event_set *set, u32 kinds);
