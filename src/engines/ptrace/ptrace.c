/*
 * The ptrace engine, for where perf events are refused. At each tick it polls the threads, stops
 * those that are running for the moment of a walk, and walks those that sleep without stopping
 * them.
 *
 * Weights come from the scheduler's accounts, and not from the ticks. A thread owes the time that
 * it has spent running, waiting for a CPU and asleep. The first two are paid to the stack at which
 * it is next stopped, and the last to the stack in which it is next seen asleep.
 */

#include <poll.h>
#include <sched.h>

#include "base/clock.h"
#include "engines/access.h"
#include "engines/capture.h"
#include "engines/engine.h"
#include "engines/ptrace/calls.h"
#include "engines/ptrace/roster.h"
#include "engines/ptrace/tracer.h"

/* A thread on another CPU stops within this, which is sooner than wick would wake up. */
#define SPIN (40 * 1000ULL)
/* A sleep that goes on is stored in parts of this length. */
#define LONG_SLEEP (500 * MILLISECOND)

enum {
    FREQUENCY_MAX = 10000,
    UNCAUGHT_PERIODS = 8,
};

struct ptrace {
    struct engine base;
    struct processes *processes;
    struct roster *roster;
    struct tracer *tracer;
    struct capture *capture;
    GRand *random;
    bool is_on, has_spare_cpu;
    u64 period, last_tick, next_tick;
    u64 cpu_time;
};

static bool covers(const struct ptrace *engine, enum activity activity)
{
    const struct trigger *trigger = engine->base.options.trigger;
    return activity == ACTIVITY_RUNNING ? trigger->covers_running : trigger->covers_waiting;
}

static void pay(struct ptrace *engine, struct member *member, enum activity activity, u32 stack)
{
    struct ledger *ledger = &member->ledger;
    u64 owed = ledger->owed[activity];
    ledger->owed[activity] = 0;
    if (owed && covers(engine, activity))
        pipeline_store(engine->base.pipeline, &member->task,
                       &(struct raw_sample){ledger->until - owed, owed, stack, activity});
}

static void end_sleep(struct ptrace *engine, struct member *member)
{
    if (member->ledger.sleeping_stack)
        pay(engine, member, ACTIVITY_SLEEPING, member->ledger.sleeping_stack);
    member->ledger.sleeping_stack = 0;
}

/* `times` must be exact. What they leave of the time that has passed was sleep. */
static void charge(struct ptrace *engine, struct member *member, struct task_times times,
                   bool is_asleep)
{
    struct ledger *ledger = &member->ledger;
    u64 now = clock_now(), passed = now - ledger->until;
    u64 running = times.running - MIN(times.running, ledger->times.running);
    u64 runnable = times.runnable - MIN(times.runnable, ledger->times.runnable);
    u64 rest = passed - MIN(passed, running + runnable);
    /* With no turn but the one after its last stop, the rest went to that stop and to interrupts.
     */
    bool has_slept = is_asleep || times.turns > ledger->times.turns + ledger->was_stopped;
    ledger->owed[ACTIVITY_RUNNING] += running;
    ledger->owed[ACTIVITY_RUNNABLE] += runnable;
    if (has_slept || covers(engine, ACTIVITY_SLEEPING))
        ledger->owed[has_slept ? ACTIVITY_SLEEPING : ACTIVITY_RUNNING] += rest;
    ledger->times = times;
    ledger->until = now;
    ledger->was_stopped = false;
    engine->cpu_time += running;
}

/* One that has just exited refuses too, so only a second refusal counts. */
static void ask_to_stop(struct ptrace *engine, struct member *member)
{
    struct ledger *ledger = &member->ledger;
    bool was_refused = ledger->is_refused;
    ledger->turns_when_asked = member->times.turns;
    ledger->is_refused = !tracer_interrupt(engine->tracer, member->task.pid, member->task.tid);
    if (!ledger->is_refused || !was_refused)
        return;
    charge(engine, member, member->times, false);
    u32 stack = pipeline_missing_stack(engine->base.pipeline, CUT_NOT_ALLOWED);
    pay(engine, member, ACTIVITY_RUNNING, stack);
    pay(engine, member, ACTIVITY_RUNNABLE, stack);
}

static void visit_sleeper(struct ptrace *engine, struct member *member)
{
    struct ledger *ledger = &member->ledger;
    bool is_same_sleep = ledger->sleeping_stack && member->times.turns == ledger->times.turns;
    if (!is_same_sleep)
        end_sleep(engine, member);
    charge(engine, member, member->times, true);
    if (is_same_sleep && ledger->owed[ACTIVITY_SLEEPING] >= LONG_SLEEP)
        pay(engine, member, ACTIVITY_SLEEPING, ledger->sleeping_stack);
    if (is_same_sleep || !covers(engine, ACTIVITY_SLEEPING))
        return;

    struct sleeper sleeper;
    enum glimpse glimpse =
        capture_sleeper(engine->capture, member->task.pid, member->task.tid, &sleeper);
    if (glimpse != GLIMPSE_AWAKE)
        ledger->sleeping_stack =
            glimpse == GLIMPSE_TAKEN
                ? sleeper.stack
                : pipeline_missing_stack(engine->base.pipeline, CUT_NOT_ALLOWED);
}

static void visit(void *context, struct member *member)
{
    struct ptrace *engine = context;
    struct ledger *ledger = &member->ledger;
    if (!ledger->until) {
        ledger->until = engine->last_tick;
        ledger->is_newborn = true;
    }
    if (member->state == 'X' || member->state == 'Z') {
        end_sleep(engine, member);
        charge(engine, member, member->times, false);
    } else if (member->state != 'R') {
        visit_sleeper(engine, member);
    } else {
        end_sleep(engine, member);
        /* One that has had no turn since its last stop is still waiting for a CPU. */
        if (member->times.turns != ledger->times.turns || !ledger->was_stopped)
            ask_to_stop(engine, member);
    }
}

/*
 * The time from a thread's last sample to its exit has no sample. Its first makes up for that by
 * standing for a whole tick, so that many short lives add up to the time that they took.
 */
static void round_up_first_sample(const struct ptrace *engine, struct ledger *ledger)
{
    u64 *running = &ledger->owed[ACTIVITY_RUNNING],
        awake = *running + ledger->owed[ACTIVITY_RUNNABLE];
    if (ledger->is_newborn && awake && awake < engine->period) {
        u64 added = *running * engine->period / awake - *running;
        *running += added;
        ledger->owed[ACTIVITY_SLEEPING] -= MIN(added, ledger->owed[ACTIVITY_SLEEPING]);
    }
    ledger->is_newborn = false;
}

/*
 * A thread that has only just woken up is in the state of running too, but has not run there. It
 * counts only if the thread is never caught elsewhere, as when all that it does is such calls.
 */
static bool has_just_woken(const struct ptrace *engine, const struct ledger *ledger,
                           const struct stop *stop, struct task_times times)
{
    u64 owed =
        ledger->owed[ACTIVITY_RUNNING] + times.running - MIN(times.running, ledger->times.running);
    return times.turns != ledger->turns_when_asked && call_is_wait(&stop->registers) &&
           owed < UNCAUGHT_PERIODS * engine->period;
}

static void take_stop(struct ptrace *engine, const struct stop *stop)
{
    struct member *member = roster_find(engine->roster, stop->tid);
    struct task_times times;
    bool is_wanted = member && engine->is_on && tasks_read_times(stop->pid, stop->tid, &times) &&
                     !has_just_woken(engine, &member->ledger, stop, times);
    u32 stack = is_wanted
                    ? capture_stopped(engine->capture, stop->pid, stop->tid, &stop->registers, NULL)
                    : 0;
    if (is_wanted)
        charge(engine, member, times, false);
    tracer_release(engine->tracer, stop->tid);
    if (!is_wanted)
        return;
    member->ledger.was_stopped = true;
    round_up_first_sample(engine, &member->ledger);
    pay(engine, member, ACTIVITY_RUNNING, stack);
    pay(engine, member, ACTIVITY_RUNNABLE, stack);
}

static bool take_stops(struct ptrace *engine)
{
    bool has_taken = false;
    for (struct stop stop; tracer_next_stop(engine->tracer, &stop); has_taken = true)
        take_stop(engine, &stop);
    return has_taken;
}

/* Ticks come at random, so as not to fall in step with the program. They leave half of a CPU free.
 */
static void tick(struct ptrace *engine)
{
    u64 began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    processes_advance(engine->processes, began);
    roster_poll(engine->roster, false, visit, engine);
    u64 ended = clock_now(), cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
    u64 pause = (u64)((double)engine->period * g_rand_double_range(engine->random, 0.75, 1.25));
    engine->last_tick = began;
    engine->next_tick =
        MAX(MAX(engine->next_tick, began - engine->period / 4) + pause, ended + cost);
    while (engine->has_spare_cpu && tracer_count_awaited(engine->tracer) &&
           clock_now() < ended + SPIN)
        take_stops(engine);
}

static void ptrace_drain(struct engine *base)
{
    struct ptrace *engine = (struct ptrace *)base;
    take_stops(engine);
    if (engine->is_on && clock_now() >= engine->next_tick)
        tick(engine);
}

static bool ptrace_wait(struct engine *base, int fd, u64 timeout)
{
    const struct ptrace *engine = (struct ptrace *)base;
    u64 to_tick = engine->next_tick - MIN(engine->next_tick, clock_now());
    struct timespec limit = timespec_of(engine->is_on ? MIN(timeout, to_tick) : timeout);
    return ppoll(&(struct pollfd){fd, POLLIN}, 1, &limit, NULL) > 0;
}

static void open_ledger(void *context, struct member *member)
{
    (void)context;
    member->ledger = (struct ledger){member->times, clock_now()};
}

static void close_ledger(void *context, struct member *member)
{
    if (member->ledger.until && !strchr("RXZ", member->state))
        visit_sleeper(context, member);
    end_sleep(context, member);
}

static void ptrace_set_sampling(struct engine *base, bool is_on)
{
    struct ptrace *engine = (struct ptrace *)base;
    if (!is_on)
        tracer_let_go(engine->tracer);
    roster_poll(engine->roster, true, is_on ? open_ledger : close_ledger, engine);
    engine->is_on = is_on;
    engine->last_tick = clock_now();
    engine->next_tick = engine->last_tick + engine->period / 2;
}

static struct engine_counts ptrace_counts(struct engine *base)
{
    return (struct engine_counts){.cpu_time = ((struct ptrace *)base)->cpu_time};
}

static bool check_options(const struct engine_options *options, GError **error)
{
    if (options->selection->kind == SELECT_MACHINE)
        return fail(error, "ptrace sees neither the kernel nor its threads, so it cannot take -a");
    if (!trigger_is_time(options->trigger))
        return fail(error, "ptrace cannot count %s: it samples cpu, wall and off-cpu",
                    options->trigger->name);
    if (options->frequency > FREQUENCY_MAX)
        return fail(error, "ptrace takes -F up to %d", FREQUENCY_MAX);
    struct task_times own = {0};
    if (!procfs_is_own())
        return fail(error, FOREIGN_PROC);
    return tasks_read_times((u32)getpid(), (u32)getpid(), &own) ||
           fail(error, "this kernel keeps no CPU times in /proc/PID/schedstat (CONFIG_SCHED_INFO)");
}

/* Each process that was named must allow it, or one in a cgroup. */
static bool check_permission(const struct selection *selection, GError **error)
{
    bool one_will_do = selection_is_wide(selection);
    g_autoptr(GArray) pids = one_will_do ? selection_list(selection) : g_array_ref(selection->pids);
    for (guint i = 0; i < pids->len; i++) {
        u32 pid = g_array_index(pids, u32, i);
        bool is_allowed = tracer_may_attach(pid);
        if (is_allowed && one_will_do)
            return true;
        if (!is_allowed && (!one_will_do || i + 1 == pids->len))
            return access_fail_to_trace(error, pid);
    }
    return true;
}

static struct engine *ptrace_open(const struct engine *base, GError **error)
{
    const struct selection *selection = base->options.selection;
    if (!check_options(&base->options, error) || !check_permission(selection, error))
        return NULL;
    cpu_set_t cpus;
    struct ptrace *engine = g_new0(struct ptrace, 1);
    engine->base = *base;
    engine->period = SECOND / base->options.frequency;
    engine->has_spare_cpu = sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
    engine->random = g_rand_new();
    engine->processes = processes_new();
    engine->roster = roster_new(selection, engine->processes);
    engine->capture = capture_new(base->pipeline, engine->processes);
    engine->tracer =
        tracer_new(selection->kind == SELECT_COMMAND ? g_array_index(selection->pids, u32, 0) : 0);
    return &engine->base;
}

static void ptrace_free(struct engine *base)
{
    struct ptrace *engine = (struct ptrace *)base;
    tracer_free(engine->tracer);
    capture_free(engine->capture);
    roster_free(engine->roster);
    processes_free(engine->processes);
    g_rand_free(engine->random);
    g_free(engine);
}

const struct engine_kind ptrace_engine = {
    "ptrace",    250,          ptrace_open,   ptrace_free, ptrace_set_sampling,
    ptrace_wait, ptrace_drain, ptrace_counts,
};
