/*
 * Turns the moments at which threads leave and regain their CPUs into samples of real time.
 *
 * A spell off the CPU becomes one sample, of its exact length, if its stack is known. The engine
 * may bring that stack, or the timesheet looks at the thread while it sleeps. Time that has no
 * stack is owed, and goes to the thread's next sample that stands for such time.
 */
#pragma once

#include "engines/sideband.h"
#include "pipeline/pipeline.h"

/* Borrows both. `period` is that of the engine's timer. */
struct timesheet *timesheet_new(struct pipeline *pipeline, struct sideband *sideband, u64 period,
                                bool counts_running);
DECLARE_DESTRUCTOR(timesheet)

/* Starts on every known thread, as of `time`. Some may never be heard of again. */
void timesheet_open(struct timesheet *sheet, u64 time);
/* Ends every spell, and forgets the threads. */
void timesheet_close(struct timesheet *sheet, u64 time);
/* The same, where events after `time` are missing. timesheet_settle() then starts anew. */
void timesheet_interrupt(struct timesheet *sheet, u64 time);

/* Events come in order of time. A thread's stack is shown before it leaves, or after. */
void timesheet_leave(struct timesheet *sheet, const struct task_label *task, u64 time,
                     enum activity activity);
void timesheet_show(struct timesheet *sheet, const struct task_label *task,
                    const struct raw_sample *sample);
void timesheet_wake(struct timesheet *sheet, u32 tid, u64 time);
void timesheet_resume(struct timesheet *sheet, const struct task_label *task, u64 time);
void timesheet_remove(struct timesheet *sheet, u32 tid, u64 time);

/*
 * A timer's sample of a running thread, which stands for what it owes for running and preemption.
 */
void timesheet_sample(struct timesheet *sheet, const struct task_label *task,
                      const struct raw_sample *sample);

/*
 * Once all events up to `time` are in: looks at the sleepers that lack a stack, and stores the long
 * spells so far, so that a reader need not wait for their ends.
 */
void timesheet_settle(struct timesheet *sheet, u64 time);

/* Whether it has sleepers still to look at. */
bool timesheet_has_unseen(const struct timesheet *sheet);

/* Adds a pointer to each id of a stack that it keeps. */
void timesheet_list_stacks(struct timesheet *sheet, GPtrArray *ids);
