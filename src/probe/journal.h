/*
 * A trace as a profile. Between two events of a thread, its open calls make one sample of exactly
 * that time, under the event "calls". The counts of offsets' probes go under "hits".
 */
#pragma once

#include "probe/calls.h"
#include "probe/kernel.h"
#include "profile/profile.h"

/* Borrows `profile`. Its times count from `start_time`. */
struct journal *journal_new(struct profile *profile, u64 start_time);
DECLARE_DESTRUCTOR(journal)

void journal_take(struct journal *journal, const struct trace_event *event);

/* Adds the counts, once the trace is over. */
void journal_finish(struct journal *journal, const struct plan *plan,
                    const struct probe_kernel *kernel);
