#include "engines/timesheet.h"

#include "base/clock.h"
#include "engines/capture.h"

constexpr u64 LONG_SPELL = 500 * MILLISECOND;
/* The most that one round of looking at sleepers may hold up the samples. */
constexpr u64 LOOKING_MAX = 20 * MILLISECOND;

enum {
    /* No other sample can stand for a longer stretch than this that had none. */
    OWED_PERIODS_MAX = 20
};

struct account {
    struct task_label task;
    enum activity activity;
    u64 since;
    /* The stack of the spell off the CPU that `time` falls in. That is 0 if there is none. */
    struct raw_sample seen;
    u64 owed[ACTIVITY_COUNT];
    u32 last_stack[ACTIVITY_COUNT]; /* that stood for owed time, or 0 */
};

struct timesheet {
    struct pipeline *pipeline;
    struct sideband *sideband;
    struct capture *capture;
    u64 period;
    bool counts_running;

    GHashTable *accounts; /* by thread */
    GHashTable *unseen;   /* the accounts of sleepers whose stacks are not known */
    u64 now, next_settling;
    bool is_interrupted;
};

struct timesheet *timesheet_new(struct pipeline *pipeline, struct sideband *sideband, u64 period,
                                bool counts_running)
{
    struct timesheet *sheet = g_new(struct timesheet, 1);
    *sheet = (struct timesheet){pipeline,
                                sideband,
                                capture_new(pipeline, sideband_processes(sideband)),
                                period,
                                counts_running,
                                g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
                                g_hash_table_new(nullptr, nullptr)};
    return sheet;
}

void timesheet_free(struct timesheet *sheet)
{
    g_hash_table_unref(sheet->accounts);
    g_hash_table_unref(sheet->unseen);
    capture_free(sheet->capture);
    g_free(sheet);
}

static struct account *find(const struct timesheet *sheet, u32 tid)
{
    return g_hash_table_lookup(sheet->accounts, GUINT_TO_POINTER(tid));
}

static struct account *find_or_add(struct timesheet *sheet, const struct task_label *task, u64 time)
{
    struct account *account = find(sheet, task->tid);
    if (!account) {
        account = g_new0(struct account, 1);
        account->since = time;
        g_hash_table_insert(sheet->accounts, GUINT_TO_POINTER(task->tid), account);
    }
    account->task = *task;
    return account;
}

static bool covers(const struct timesheet *sheet, enum activity activity)
{
    return activity != ACTIVITY_RUNNING || sheet->counts_running;
}

static u32 never_caught(struct timesheet *sheet)
{
    return pipeline_missing_stack(sheet->pipeline, CUT_NOT_SEEN);
}

static void store(struct timesheet *sheet, const struct account *account, struct raw_sample sample)
{
    if (sample.weight && covers(sheet, sample.activity))
        pipeline_store(sheet->pipeline, &account->task, &sample);
}

static void pay(struct timesheet *sheet, struct account *account, enum activity activity, u32 stack,
                u64 time)
{
    u64 owed = account->owed[activity];
    store(sheet, account, (struct raw_sample){time - owed, owed, stack, activity});
    account->owed[activity] = 0;
    account->last_stack[activity] = stack;
}

/* Accounts for the time up to `time`. */
static void advance(struct timesheet *sheet, struct account *account, u64 time)
{
    u64 start = account->since, length = time - MIN(time, start);
    enum activity activity = account->activity;
    struct raw_sample spell = account->seen;
    account->since += length;
    if (activity == ACTIVITY_RUNNING || !spell.time || spell.time > time) {
        if (activity == ACTIVITY_RUNNABLE || length <= OWED_PERIODS_MAX * sheet->period)
            account->owed[activity] += length;
        else if (covers(sheet, activity))
            store(sheet, account,
                  (struct raw_sample){start, length, never_caught(sheet), activity});
        return;
    }
    /* The spells that no look caught were brief, so only a brief one can stand for them. */
    if (length <= 2 * sheet->period)
        pay(sheet, account, activity, spell.stack, start);
    store(sheet, account,
          (struct raw_sample){start, length, spell.stack, activity, spell.is_walked_in_kernel});
}

/* As in any sampling, a few periods at the end may have no sample. */
static void wind_up(struct timesheet *sheet, struct account *account, u64 time)
{
    advance(sheet, account, time);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        u32 stack = account->last_stack[activity];
        if (account->owed[activity] > OWED_PERIODS_MAX * sheet->period && covers(sheet, activity))
            stack = never_caught(sheet);
        if (stack)
            pay(sheet, account, activity, stack, time);
    }
    g_hash_table_remove(sheet->unseen, account);
}

static void change(struct timesheet *sheet, struct account *account, u64 time,
                   enum activity activity)
{
    advance(sheet, account, time);
    if (activity == ACTIVITY_RUNNING && account->seen.time <= time)
        account->seen.time = 0;
    if (activity == ACTIVITY_SLEEPING && !account->seen.time)
        g_hash_table_add(sheet->unseen, account);
    else
        g_hash_table_remove(sheet->unseen, account);
    account->activity = activity;
}

static void open_account(void *context, u32 pid, u32 tid)
{
    struct timesheet *sheet = context;
    struct task_status status;
    if (find(sheet, tid) || !tasks_read_status(pid, tid, &status) || task_has_ended(&status))
        return;
    struct task_label task =
        process_label(processes_get(sideband_processes(sheet->sideband), pid), tid);
    struct account *account = find_or_add(sheet, &task, sheet->now);
    change(sheet, account, sheet->now, status.state == 'R' ? ACTIVITY_RUNNING : ACTIVITY_SLEEPING);
}

void timesheet_open(struct timesheet *sheet, u64 time)
{
    sheet->now = time;
    sheet->is_interrupted = false;
    sideband_each_thread(sheet->sideband, open_account, sheet);
}

/* No record tells of the end of a thread that calls execve, and so takes another id. */
static gboolean drop_if_gone(void *tid, void *pointer, void *context)
{
    struct timesheet *sheet = context;
    const struct account *account = pointer;
    const struct process *process =
        processes_get(sideband_processes(sheet->sideband), account->task.pid);
    bool is_gone = !account->seen.time && !process_has_thread(process, GPOINTER_TO_UINT(tid));
    if (is_gone)
        g_hash_table_remove(sheet->unseen, account);
    return is_gone;
}

void timesheet_close(struct timesheet *sheet, u64 time)
{
    g_hash_table_foreach_remove(sheet->accounts, drop_if_gone, sheet);
    GHashTableIter accounts;
    g_hash_table_iter_init(&accounts, sheet->accounts);
    for (void *account; g_hash_table_iter_next(&accounts, nullptr, &account);)
        wind_up(sheet, account, time);
    g_hash_table_remove_all(sheet->accounts);
    sheet->is_interrupted = false;
}

void timesheet_interrupt(struct timesheet *sheet, u64 time)
{
    timesheet_close(sheet, time);
    sheet->is_interrupted = true;
}

void timesheet_leave(struct timesheet *sheet, const struct task_label *task, u64 time,
                     enum activity activity)
{
    struct account *account = find_or_add(sheet, task, time);
    account->activity = ACTIVITY_RUNNING; /* even if it was asleep by the time that it was listed */
    change(sheet, account, time, activity);
}

void timesheet_show(struct timesheet *sheet, const struct task_label *task,
                    const struct raw_sample *sample)
{
    find_or_add(sheet, task, sample->time)->seen = *sample;
}

void timesheet_wake(struct timesheet *sheet, u32 tid, u64 time)
{
    struct account *account = find(sheet, tid);
    if (account && account->activity == ACTIVITY_SLEEPING)
        change(sheet, account, time, ACTIVITY_RUNNABLE);
}

void timesheet_resume(struct timesheet *sheet, const struct task_label *task, u64 time)
{
    change(sheet, find_or_add(sheet, task, time), time, ACTIVITY_RUNNING);
}

void timesheet_remove(struct timesheet *sheet, u32 tid, u64 time)
{
    struct account *account = find(sheet, tid);
    if (account)
        wind_up(sheet, account, time);
    g_hash_table_remove(sheet->accounts, GUINT_TO_POINTER(tid));
}

/* Preemption strikes as a timer does, anywhere in the thread's time on a CPU. */
void timesheet_sample(struct timesheet *sheet, const struct task_label *task,
                      const struct raw_sample *sample)
{
    struct account *account = find_or_add(sheet, task, sample->time - sheet->period);
    timesheet_leave(sheet, task, sample->time, ACTIVITY_RUNNING);
    pay(sheet, account, ACTIVITY_RUNNING, sample->stack, sample->time);
    pay(sheet, account, ACTIVITY_RUNNABLE, sample->stack, sample->time);
}

/*
 * The look is later than the events so far, and may catch a later spell. advance() sorts that out.
 */
static bool look_at(struct timesheet *sheet, struct account *account)
{
    struct sleeper sleeper;
    u64 began = clock_now();
    enum glimpse glimpse =
        capture_sleeper(sheet->capture, account->task.pid, account->task.tid, &sleeper);
    if (glimpse == GLIMPSE_REFUSED)
        account->seen = (struct raw_sample){
            began, .stack = pipeline_missing_stack(sheet->pipeline, CUT_NOT_ALLOWED)};
    else if (glimpse == GLIMPSE_TAKEN)
        account->seen = (struct raw_sample){sleeper.time, .stack = sleeper.stack};
    return glimpse != GLIMPSE_AWAKE;
}

void timesheet_settle(struct timesheet *sheet, u64 time)
{
    bool is_due = time >= sheet->next_settling;
    if (is_due && sheet->is_interrupted)
        timesheet_open(sheet, time);

    GHashTableIter each;
    g_hash_table_iter_init(&each, sheet->unseen);
    u64 deadline = clock_now() + LOOKING_MAX;
    for (struct account *account;
         g_hash_table_iter_next(&each, (void **)&account, nullptr) && clock_now() < deadline;)
        if (account->seen.time || look_at(sheet, account))
            g_hash_table_iter_remove(&each);

    if (!is_due)
        return;
    sheet->next_settling = time + LONG_SPELL;
    g_hash_table_foreach_remove(sheet->accounts, drop_if_gone, sheet);
    g_hash_table_iter_init(&each, sheet->accounts);
    for (struct account *account; g_hash_table_iter_next(&each, nullptr, (void **)&account);)
        if (account->seen.time && account->seen.time <= time &&
            account->since + LONG_SPELL / 2 < time)
            advance(sheet, account, time);
}

bool timesheet_has_unseen(const struct timesheet *sheet)
{
    return g_hash_table_size(sheet->unseen);
}

void timesheet_list_stacks(struct timesheet *sheet, GPtrArray *ids)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, sheet->accounts);
    for (struct account *account; g_hash_table_iter_next(&each, nullptr, (void **)&account);) {
        g_ptr_array_add(ids, &account->seen.stack);
        for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
            g_ptr_array_add(ids, &account->last_stack[activity]);
    }
}
