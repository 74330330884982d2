#include "engines/ptrace/dump.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "engines/access.h"
#include "engines/capture.h"
#include "engines/ptrace/calls.h"
#include "engines/ptrace/tracer.h"
#include "process/procfs.h"

/*
 * Threads that have stopped wait no longer than this for the others, and wick no longer than that.
 */
constexpr u64 HOLDING_MAX = 20 * MILLISECOND;
constexpr u64 WAITING_MAX = 2 * SECOND;

struct held {
    struct stop stop;
    struct stack_image image;
};

struct dump {
    u32 pid;
    struct pipeline *pipeline;
    struct capture *capture;
    struct tracer *tracer;
    GArray *threads;
    GHashTable *by_tid;
    GError *refusal;
    guint refused;
};

static void refuse(struct dump *dump, struct dumped_thread *thread)
{
    if (!dump->refusal)
        access_fail_to_trace(&dump->refusal, dump->pid);
    dump->refused++;
    thread->stack = pipeline_missing_stack(dump->pipeline, CUT_NOT_ALLOWED);
}

/* Says whether that showed all that can be seen without harm. */
static bool look_at_sleeper(struct dump *dump, struct dumped_thread *thread)
{
    struct sleeper sleeper;
    enum glimpse glimpse = capture_sleeper(dump->capture, dump->pid, thread->task.tid, &sleeper);
    if (glimpse == GLIMPSE_REFUSED)
        refuse(dump, thread);
    if (glimpse == GLIMPSE_AWAKE)
        thread->state = 'R';
    if (glimpse != GLIMPSE_TAKEN)
        return glimpse == GLIMPSE_REFUSED;
    thread->stack = sleeper.stack;
    return sleeper.cut == CUT_NONE || sleeper.cut == CUT_DEPTH || thread->state == 'D' ||
           (thread->state != 'T' && !call_survives_stop(sleeper.call, sleeper.fourth_argument));
}

static void walk_held(struct dump *dump, const struct held *held)
{
    struct dumped_thread *thread =
        g_hash_table_lookup(dump->by_tid, GUINT_TO_POINTER(held->stop.tid));
    if (thread)
        thread->stack =
            capture_stopped(dump->capture, dump->pid, held->stop.tid, &held->stop.registers,
                            held->image.bytes ? &held->image : nullptr);
}

/* Holding those that have stopped leaves the CPUs to those that have yet to. */
static void take_stops(struct dump *dump, bool takes_images)
{
    g_autoptr(GArray) stopped = g_array_new(false, false, sizeof(struct held));
    u64 deadline = clock_now() + HOLDING_MAX;
    while (tracer_count_awaited(dump->tracer) && clock_now() < deadline) {
        struct held held = {};
        if (tracer_next_stop(dump->tracer, &held.stop))
            g_array_append_val(stopped, held);
        else
            g_usleep(10);
    }
    struct held *all = (struct held *)stopped->data;
    for (guint i = 0; i < stopped->len; i++)
        if (!takes_images ||
            !capture_image(dump->pid, all[i].stop.tid, &all[i].stop.registers, &all[i].image))
            walk_held(dump, &all[i]);
    for (guint i = 0; i < stopped->len; i++)
        tracer_release(dump->tracer, all[i].stop.tid);
    if (!tracer_count_awaited(dump->tracer))
        tracer_let_go(dump->tracer);
    for (guint i = 0; i < stopped->len; i++) {
        if (all[i].image.bytes)
            walk_held(dump, &all[i]);
        g_clear_pointer(&all[i].image.bytes, g_bytes_unref);
    }
}

static void *take_stacks(void *context)
{
    struct dump *dump = context;
    g_autoptr(GPtrArray) awake = g_ptr_array_new();
    for (guint i = 0; i < dump->threads->len; i++) {
        struct dumped_thread *thread = &g_array_index(dump->threads, struct dumped_thread, i);
        g_hash_table_insert(dump->by_tid, GUINT_TO_POINTER(thread->task.tid), thread);
        if (thread->state == 'R' || !look_at_sleeper(dump, thread))
            g_ptr_array_add(awake, thread);
    }
    bool takes_images = awake->len && !capture_needs_more_than_images(dump->capture, dump->pid);
    for (guint i = 0; i < awake->len; i++) {
        struct dumped_thread *thread = awake->pdata[i];
        if (!tracer_interrupt(dump->tracer, dump->pid, thread->task.tid) && errno != ESRCH &&
            !thread->stack)
            refuse(dump, thread);
    }
    for (u64 deadline = clock_now() + WAITING_MAX;
         tracer_count_awaited(dump->tracer) && clock_now() < deadline;)
        take_stops(dump, takes_images);
    tracer_let_go(dump->tracer);
    return nullptr;
}

static GArray *list_threads(u32 pid)
{
    GArray *threads = g_array_new(false, false, sizeof(struct dumped_thread));
    g_autoptr(GArray) tids = tasks_list_threads(pid);
    struct task_status leader = {}, status;
    tasks_read_status(pid, pid, &leader);
    for (guint i = 0; i < tids->len; i++) {
        u32 tid = g_array_index(tids, u32, i);
        if (!tasks_read_status(pid, tid, &status) || task_has_ended(&status))
            continue;
        struct dumped_thread thread = {{pid, tid, status.name, leader.name}, status.state, 0};
        g_array_append_val(threads, thread);
    }
    return threads;
}

/* A thread that never stopped has either ended or is stuck. */
static void settle_missing(struct dump *dump)
{
    for (guint i = dump->threads->len; i-- > 0;) {
        struct dumped_thread *thread = &g_array_index(dump->threads, struct dumped_thread, i);
        struct task_status status;
        if (thread->stack)
            continue;
        if (!tasks_read_status(dump->pid, thread->task.tid, &status) || task_has_ended(&status))
            g_array_remove_index(dump->threads, i);
        else if (!status.is_of_kernel)
            thread->stack = pipeline_missing_stack(dump->pipeline, CUT_NOT_SEEN);
    }
}

GArray *dump_threads(u32 pid, struct pipeline *pipeline, GError **error)
{
    owned(processes) processes = processes_new();
    owned(capture) capture = capture_new(pipeline, processes);
    g_autoptr(GArray) threads = list_threads(pid);
    g_autoptr(GHashTable) by_tid = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) mappings = procfs_read_mappings(pid);
    process_set_mappings(processes, processes_restart(processes, pid), mappings);

    /* Ctrl-Z must not stop wick while it holds a thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_DFL);
    owned(tracer) tracer = tracer_new(0);
    struct dump dump = {pid, pipeline, capture, tracer, threads, by_tid};
    g_thread_join(g_thread_new("wick-dump", take_stacks, &dump));
    pthread_sigmask(SIG_SETMASK, &before, nullptr);

    settle_missing(&dump);
    if (dump.refusal)
        g_propagate_error(error, dump.refusal);
    else if (!threads->len)
        fail(error, "process %u has ended", pid);
    return threads->len > dump.refused ? g_steal_pointer(&threads) : nullptr;
}
