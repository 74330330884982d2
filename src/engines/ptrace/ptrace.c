/*
 * The ptrace engine, for where perf events are refused. At each tick it polls the threads, stops
 * those that are running for the moment of a walk, and walks those that sleep without stopping
 * them.
 *
 * What a thread owes for running and for waiting for a CPU is paid to the stack at which it is next
 * stopped, and what it owes for sleep to the stack in which it is next seen asleep.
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
constexpr u64 SPIN = 40 * 1000ULL;
/* A sleep that goes on is stored in parts of this length. */
constexpr u64 LONG_SLEEP = 500 * MILLISECOND;

enum {
    FREQUENCY_MAX = 10000,
    UNCAUGHT_PERIODS = 8,
    GATHERING_MICROSECONDS = 100,
    CROWD = 8, /* threads for each CPU */
    /* With no CPU to spare, wick takes one part in this many of them all. */
    SHARE = 40,
    LATE = 8, /* periods between two ticks */
};

struct ptrace {
    struct engine base;
    struct processes *processes;
    struct roster *roster;
    struct tracer *tracer;
    struct capture *capture;
    GRand *random;
    bool is_on;
    guint cpu_count;
    guint running; /* threads that the last poll has found so */
    GArray *held;  /* of struct stop */
    u64 period, last_tick, next_tick;
    u64 tick_length; /* between the last two */
    u64 late_time;   /* by which ticks were late, in all */
    u64 cpu_time, first_clocked,
        clocked; /* by the polls, and by the clocks of the named processes */
};

static bool covers(const struct ptrace *engine, enum activity activity)
{
    const struct trigger *trigger = engine->base.options.trigger;
    return activity == ACTIVITY_RUNNING ? trigger->covers_running : trigger->covers_waiting;
}

static void store(struct ptrace *engine, const struct member *member, enum activity activity,
                  u32 stack, u64 weight)
{
    if (weight && covers(engine, activity))
        pipeline_store(
            engine->base.pipeline, &member->task,
            &(struct raw_sample){member->ledger.until - weight, weight, stack, activity});
}

static void pay(struct ptrace *engine, struct member *member, enum activity activity, u32 stack)
{
    store(engine, member, activity, stack, ledger_take(&member->ledger, activity));
}

/* Time that no stack will ever stand for is kept, and marked, unless it is only a few periods. */
static void write_off(struct ptrace *engine, struct member *member, enum cut cut, u64 periods)
{
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        if (member->ledger.owed[activity] > (s64)(periods * engine->period) &&
            covers(engine, activity))
            pay(engine, member, activity, pipeline_missing_stack(engine->base.pipeline, cut));
}

static void end_sleep(struct ptrace *engine, struct member *member)
{
    if (member->ledger.sleeping_stack)
        pay(engine, member, ACTIVITY_SLEEPING, member->ledger.sleeping_stack);
    member->ledger.sleeping_stack = 0;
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
    engine->cpu_time += ledger_charge(ledger, member->times, false);
    write_off(engine, member, CUT_NOT_ALLOWED, 0);
}

static void visit_sleeper(struct ptrace *engine, struct member *member)
{
    struct ledger *ledger = &member->ledger;
    bool is_same_sleep = ledger->sleeping_stack && member->times.turns == ledger->times.turns;
    if (!is_same_sleep)
        end_sleep(engine, member);
    engine->cpu_time += ledger_charge(ledger, member->times, true);
    if (is_same_sleep && ledger->owed[ACTIVITY_SLEEPING] >= (s64)LONG_SLEEP)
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

static void close_ledger(void *context, struct member *member)
{
    struct ptrace *engine = context;
    struct ledger *ledger = &member->ledger;
    if (!ledger->until)
        return;
    if (!strchr("RXZ", member->state))
        visit_sleeper(engine, member);
    end_sleep(engine, member);
    /* Of one that has gone, nothing is known after its last poll. */
    u64 running = member->times.running - MIN(member->times.running, ledger->times.running);
    if (member->state == 'R')
        ledger_charge(ledger, member->times, false);
    else
        ledger->owed[ACTIVITY_RUNNING] += (s64)running;
    engine->cpu_time += running;
    write_off(engine, member, CUT_NOT_SEEN, UNCAUGHT_PERIODS);
    *ledger = (struct ledger){member->times};
}

/*
 * A thread that has only just woken up is in the state of running too, but has not run there. It
 * counts only if the thread is never caught elsewhere, as when all that it does is such calls.
 */
static bool has_just_woken(const struct ptrace *engine, const struct ledger *ledger,
                           const struct stop *stop, struct task_times times)
{
    return times.turns != ledger->turns_when_asked && call_is_wait(&stop->registers) &&
           ledger->owed[ACTIVITY_RUNNING] + (s64)(times.running - ledger->times.running) <
               (s64)(UNCAUGHT_PERIODS * engine->period);
}

/* Since its last stop. This stop is a voluntary switch too. */
static bool has_slept(const struct ptrace *engine, struct ledger *ledger, u32 tid,
                      struct task_times times)
{
    u64 before = ledger->voluntary_switches++;
    if (times.turns <= ledger->times.turns + 1 && ledger->was_stopped)
        return false;
    if (covers(engine, ACTIVITY_SLEEPING))
        ledger->voluntary_switches = tasks_read_field(tid, "voluntary_ctxt_switches:", 10, 0);
    return !covers(engine, ACTIVITY_SLEEPING) || ledger->voluntary_switches > before + 1;
}

static void take_stop(struct ptrace *engine, const struct stop *stop)
{
    struct member *member = roster_find(engine->roster, stop->tid);
    struct ledger *ledger = member ? &member->ledger : nullptr;
    struct task_times times;
    if (!member || !ledger->until || !tasks_read_times(stop->pid, stop->tid, &times) ||
        has_just_woken(engine, ledger, stop, times))
        return;
    u32 stack = capture_stopped(engine->capture, stop->pid, stop->tid, &stop->registers, nullptr);
    if (!tracer_still_holds(stop->tid))
        return;
    engine->cpu_time += ledger_charge(ledger, times, has_slept(engine, ledger, stop->tid, times));
    ledger->was_stopped = true;
    store(engine, member, ACTIVITY_RUNNING, stack,
          ledger_take_running(ledger, MIN(engine->tick_length, 2 * engine->period)));
    pay(engine, member, ACTIVITY_RUNNABLE, stack);
}

/* Those that go on would compete with wick for the CPUs, and so keep the others waiting. */
static void take_stops(struct ptrace *engine, u64 patience)
{
    GArray *held = g_array_set_size(engine->held, 0);
    for (u64 deadline = clock_now() + patience;; g_usleep(GATHERING_MICROSECONDS)) {
        for (struct stop stop; tracer_next_stop(engine->tracer, &stop);)
            g_array_append_val(held, stop);
        if (!tracer_count_awaited(engine->tracer) || clock_now() >= deadline)
            break;
    }
    for (guint i = 0; i < held->len; i++)
        take_stop(engine, &g_array_index(held, struct stop, i));
    for (guint i = 0; i < held->len; i++)
        tracer_release(engine->tracer, g_array_index(held, struct stop, i).tid);
}

static void visit(void *context, struct member *member)
{
    struct ptrace *engine = context;
    if (member->state == 'X' || member->state == 'Z') {
        close_ledger(engine, member);
        return;
    }
    if (!member->ledger.until)
        member->ledger.until = engine->last_tick;
    if (member->state == 't' && tracer_has(engine->tracer, member->task.tid))
        return;
    if (member->state != 'R') {
        visit_sleeper(engine, member);
        return;
    }
    end_sleep(engine, member);
    engine->running++;
    /* One that has had no turn since its last stop is still waiting for a CPU. */
    if (!member->ledger.was_stopped || member->times.turns != member->ledger.times.turns)
        ask_to_stop(engine, member);
}

/* Ticks come at random, so as not to fall in step with the program, and later if they cost much. */
static void tick(struct ptrace *engine)
{
    u64 began = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    engine->tick_length = began - engine->last_tick;
    engine->late_time += engine->tick_length > LATE * engine->period ? engine->tick_length : 0;
    engine->running = 0;
    processes_advance(engine->processes, began);
    roster_poll(engine->roster, false, visit, engine);
    engine->last_tick = began;
    if (engine->running > CROWD * engine->cpu_count)
        take_stops(engine, engine->period);
    u64 ended = clock_now(), cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
    u64 rest =
        engine->running > engine->cpu_count ? MAX(cost * SHARE / engine->cpu_count, cost) : cost;
    u64 pause = (u64)((double)engine->period * g_rand_double_range(engine->random, 0.75, 1.25));
    engine->next_tick =
        MAX(MAX(engine->next_tick, began - engine->period / 4) + pause, ended + rest);
    while (engine->running < engine->cpu_count && tracer_count_awaited(engine->tracer) &&
           clock_now() < ended + SPIN)
        take_stops(engine, 0);
}

static void ptrace_drain(struct engine *base)
{
    struct ptrace *engine = (struct ptrace *)base;
    take_stops(engine, 0);
    if (engine->is_on && clock_now() >= engine->next_tick)
        tick(engine);
}

static bool ptrace_wait(struct engine *base, int fd, u64 timeout)
{
    const struct ptrace *engine = (struct ptrace *)base;
    u64 to_tick = engine->next_tick - MIN(engine->next_tick, clock_now());
    struct timespec limit = timespec_of(engine->is_on ? MIN(timeout, to_tick) : timeout);
    return ppoll(&(struct pollfd){fd, POLLIN}, 1, &limit, nullptr) > 0;
}

static void open_ledger(void *context, struct member *member)
{
    member->ledger = (struct ledger){member->times, ((struct ptrace *)context)->last_tick};
}

static void ptrace_set_sampling(struct engine *base, bool is_on)
{
    struct ptrace *engine = (struct ptrace *)base;
    u64 now = clock_now();
    if (!is_on && now - engine->last_tick > LATE * engine->period)
        engine->late_time += now - engine->last_tick;
    engine->last_tick = now;
    engine->next_tick = now + engine->period / 2;
    engine->is_on = is_on;
    if (!is_on)
        tracer_let_go(engine->tracer);
    roster_poll(engine->roster, true, is_on ? open_ledger : close_ledger, engine);
}

/* These also count the threads that no poll has met. */
static u64 read_process_clocks(const struct selection *selection)
{
    u64 sum = 0;
    for (guint i = 0; selection->kind == SELECT_PROCESSES && i < selection->pids->len; i++) {
        clockid_t clock = 0;
        struct timespec time;
        if (clock_getcpuclockid(g_array_index(selection->pids, pid_t, i), &clock) == 0 &&
            clock_gettime(clock, &time) == 0)
            sum += nanoseconds_of(time);
    }
    return sum;
}

static struct engine_counts ptrace_counts(struct engine *base)
{
    struct ptrace *engine = (struct ptrace *)base;
    u64 clocked = read_process_clocks(base->options.selection);
    engine->clocked = MAX(engine->clocked, clocked);
    return (struct engine_counts){
        .cpu_time = MAX(engine->cpu_time, engine->clocked - engine->first_clocked),
        .late_time = engine->late_time};
}

static void list_stack(void *ids, struct member *member)
{
    g_ptr_array_add(ids, &member->ledger.sleeping_stack);
}

static void ptrace_list_stacks(struct engine *base, GPtrArray *ids)
{
    roster_each(((struct ptrace *)base)->roster, list_stack, ids);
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
    struct task_times own = {};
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
        return nullptr;
    cpu_set_t cpus;
    struct ptrace *engine = g_new0(struct ptrace, 1);
    engine->base = *base;
    engine->period = SECOND / base->options.frequency;
    engine->cpu_count =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (guint)CPU_COUNT(&cpus) : CPU_SETSIZE;
    engine->first_clocked = engine->clocked = read_process_clocks(selection);
    engine->random = g_rand_new();
    engine->held = g_array_new(false, false, sizeof(struct stop));
    engine->base.processes = engine->processes = processes_new();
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
    g_array_unref(engine->held);
    g_free(engine);
}

const struct engine_kind ptrace_engine = {
    "ptrace",    250,          ptrace_open,   ptrace_free,        ptrace_set_sampling,
    ptrace_wait, ptrace_drain, ptrace_counts, ptrace_list_stacks,
};
