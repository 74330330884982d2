/*
 * What a thread owes: the time that it has spent running, waiting for a CPU and asleep, and that no
 * sample stands for yet. The times come from the scheduler's accounts, and not from wick's ticks.
 */
#pragma once

#include "pipeline/pipeline.h"

struct ledger {
    struct task_times times; /* that have been charged */
    u64 until;
    s64 owed[ACTIVITY_COUNT]; /* for running, it can have paid in advance */
    u64 voluntary_switches;   /* at its last stop */

    /* For the engine's use. */
    u64 turns_when_asked;
    u32 sleeping_stack; /* of the sleep that it is still in, or 0 */
    bool was_stopped, is_refused;
};

/*
 * Charges the time up to now, and returns the part of it on a CPU. What `times` leave of it was
 * sleep, or else went to wick's own stop.
 */
u64 ledger_charge(struct ledger *ledger, struct task_times times, bool has_slept);

/* Takes all that is owed for an activity. */
u64 ledger_take(struct ledger *ledger, enum activity activity);

/* Takes the weight of a sample of the running thread. `tick` is the time between two ticks. */
u64 ledger_take_running(struct ledger *ledger, u64 tick);
