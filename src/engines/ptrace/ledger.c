#include "engines/ptrace/ledger.h"

#include "base/clock.h"

enum {
    /* Of the difference between what ticks suggest and what is owed, a sample pays this part, */
    CORRECTION = 8,
    /* and all that is beyond this many such samples. */
    SLACK = 4,
};

static u64 gain(u64 now, u64 before)
{
    return now - MIN(now, before);
}

u64 ledger_charge(struct ledger *ledger, struct task_times times, bool has_slept)
{
    u64 now = clock_now(), passed = now - ledger->until;
    u64 running = gain(times.running, ledger->times.running);
    /* A thread that calls execve takes the main thread's id, and brings its own times along. */
    running = ledger->times.turns ? MIN(running, passed) : running;
    u64 runnable = MIN(gain(times.runnable, ledger->times.runnable), passed);
    ledger->owed[ACTIVITY_RUNNING] += (s64)running;
    ledger->owed[ACTIVITY_RUNNABLE] += (s64)runnable;
    ledger->owed[has_slept ? ACTIVITY_SLEEPING : ACTIVITY_RUNNABLE] +=
        (s64)gain(passed, running + runnable);
    ledger->times = times;
    ledger->until = now;
    ledger->was_stopped = false;
    return running;
}

u64 ledger_take(struct ledger *ledger, enum activity activity)
{
    s64 owed = MAX(ledger->owed[activity], 0);
    ledger->owed[activity] -= owed;
    return (u64)owed;
}

/*
 * If each sample took all that is owed, the first after a sleep would be light, and code that runs
 * just then would come out too small. So a sample stands for the thread's share of one tick, as any
 * sampler's does, and the accounts pull the sum towards the truth.
 */
u64 ledger_take_running(struct ledger *ledger, u64 tick)
{
    s64 *owed = &ledger->owed[ACTIVITY_RUNNING];
    double running = (double)MAX(*owed, (s64)tick / 2),
           waiting = (double)ledger->owed[ACTIVITY_RUNNABLE];
    s64 estimate = (s64)((double)tick * running / (running + waiting));
    s64 difference = *owed - estimate,
        within = CLAMP(difference, -SLACK * estimate, SLACK * estimate);
    s64 weight = MAX(estimate + within / CORRECTION + difference - within, 1);
    *owed -= weight;
    return (u64)weight;
}
