/*
 * A thread is attached only for the moment of its sample. A tracer that stayed would be in the way
 * of every signal, fork and exit, take the privileges of setuid programs, and lock debuggers out.
 * Stops are only ever peeked at, so a signal that a thread stopped for outlives wick.
 *
 * A long transfer that the stop has cut short is finished with further calls. Should wick be killed
 * during those, the program would get a wrong count. So from then on the thread is escorted: it
 * stops at both ends of each system call, and is interrupted only between calls. That lasts until
 * it makes no more such transfers.
 */
#include "engines/ptrace/tracer.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "engines/ptrace/calls.h"
#include "engines/ptrace/transfer.h"
#include "process/tasks.h"

/* How long letting go waits for threads to stop, and for a transfer to be finished. */
constexpr u64 LETTING_GO = 100 * MILLISECOND;
constexpr u64 FINISHING = 2 * SECOND;

enum {
    ESCORT_CALLS = 1024, /* after the last long transfer */
    CALL_STOP = SIGTRAP | 0x80,
    WATCH_MICROSECONDS = 100000,
};

struct tracee {
    u32 pid, tid;
    bool is_awaited, is_interrupted, is_held;
    int status; /* of the stop, as waitid() gives it */
    struct user_regs_struct registers;

    u32 escort;   /* for this many more calls */
    u64 cut_call; /* the number of the call that was cut short */
    bool is_in_call;
    bool is_continuing, must_end; /* of the transfer */
    struct transfer transfer;
};

struct tracer {
    u32 child;
    GPtrArray *tracees;
    guint awaited;
    guint turn; /* where the search for a stop goes on */
    bool is_letting_go;

    GMutex lock; /* of the rest */
    GCond wakeup;
    GThread *watchdog;
    bool is_seizing, is_ending;
};

static bool peek(const struct tracee *tracee, siginfo_t *info)
{
    *info = (siginfo_t){};
    return waitid(P_PID, tracee->tid, info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static bool is_exit(const siginfo_t *info)
{
    return info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
           info->si_code == CLD_DUMPED;
}

/* The real parent hears of a tracee's exit only after its tracer has. */
static void collect_exit(const struct tracer *tracer, const struct tracee *tracee)
{
    if (tracee->tid != tracer->child)
        waitpid((pid_t)tracee->tid, nullptr, WNOHANG | __WALL);
}

/*
 * Attaching waits for an execve in that process, which waits for the tracer to collect the threads
 * that it has killed. Another thread of wick's can do that, and so break the deadlock.
 */
static void *watch(void *context)
{
    struct tracer *tracer = context;
    g_mutex_lock(&tracer->lock);
    while (!tracer->is_ending) {
        g_cond_wait_until(&tracer->wakeup, &tracer->lock,
                          g_get_monotonic_time() + WATCH_MICROSECONDS);
        siginfo_t info;
        for (guint i = 0; tracer->is_seizing && i < tracer->tracees->len; i++)
            if (peek(tracer->tracees->pdata[i], &info) && is_exit(&info))
                collect_exit(tracer, tracer->tracees->pdata[i]);
    }
    g_mutex_unlock(&tracer->lock);
    return nullptr;
}

struct tracer *tracer_new(u32 child)
{
    struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->child = child;
    tracer->tracees = g_ptr_array_new_with_free_func(g_free);
    tracer->watchdog = g_thread_new("wick-watchdog", watch, tracer);
    return tracer;
}

void tracer_free(struct tracer *tracer)
{
    g_mutex_lock(&tracer->lock);
    tracer->is_ending = true;
    g_cond_signal(&tracer->wakeup);
    g_mutex_unlock(&tracer->lock);
    g_thread_join(tracer->watchdog);
    g_ptr_array_unref(tracer->tracees);
    g_free(tracer);
}

static struct tracee *find(const struct tracer *tracer, u32 tid)
{
    for (guint i = 0; i < tracer->tracees->len; i++)
        if (((const struct tracee *)tracer->tracees->pdata[i])->tid == tid)
            return tracer->tracees->pdata[i];
    return nullptr;
}

static void set_awaited(struct tracer *tracer, struct tracee *tracee, bool is_awaited)
{
    tracer->awaited += is_awaited - tracee->is_awaited;
    tracee->is_awaited = is_awaited;
}

static void forget(struct tracer *tracer, struct tracee *tracee)
{
    set_awaited(tracer, tracee, false);
    g_ptr_array_remove_fast(tracer->tracees, tracee);
}

static void set_seizing(struct tracer *tracer, bool is_seizing)
{
    g_mutex_lock(&tracer->lock);
    tracer->is_seizing = is_seizing;
    g_mutex_unlock(&tracer->lock);
}

static void interrupt(struct tracee *tracee)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
    tracee->is_interrupted = true;
}

bool tracer_interrupt(struct tracer *tracer, u32 pid, u32 tid)
{
    struct tracee *tracee = find(tracer, tid);
    if (!tracee) {
        set_seizing(tracer, true);
        int code = ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
        set_seizing(tracer, false);
        errno = code;
        if (code)
            return false;
        tracee = g_memdup2(&(struct tracee){pid, tid}, sizeof *tracee);
        g_ptr_array_add(tracer->tracees, tracee);
    }
    set_awaited(tracer, tracee, true);
    if (!tracee->is_in_call)
        interrupt(tracee);
    return true;
}

guint tracer_count_awaited(const struct tracer *tracer)
{
    return tracer->awaited;
}

/* A thread that is killed while it is stopped stays attached, until its exit is collected. */
static void resume(struct tracer *tracer, struct tracee *tracee, bool stays, int signal)
{
    tracee->is_held = false;
    if (ptrace(stays ? PTRACE_SYSCALL : PTRACE_DETACH, tracee->tid, 0, signal) == 0 && !stays)
        forget(tracer, tracee);
}

/* Letting go makes it look as if a signal had come, which no call but execve may start with. */
static void enter_call(struct tracer *tracer, struct tracee *tracee)
{
    const struct user_regs_struct *registers = &tracee->registers;
    if (registers->orig_rax == tracee->cut_call && transfer_is_long(registers) &&
        !tracer->is_letting_go)
        tracee->escort = ESCORT_CALLS;
    else
        tracee->escort -= tracee->escort > 0;
    resume(tracer, tracee, !call_is_exec(registers), 0);
}

/* Says whether the registers are now those of a call for more. Else they have the sum so far. */
static bool goes_on_transferring(struct tracee *tracee, bool is_own_stop,
                                 struct user_regs_struct *registers)
{
    struct transfer *transfer = &tracee->transfer;
    bool has_more = tracee->is_interrupted;
    if (!tracee->is_continuing) {
        has_more = has_more && is_own_stop && transfer_begin(transfer, tracee->tid, registers);
    } else {
        if (tracee->status == CALL_STOP)
            has_more = (transfer_add(transfer, registers) || has_more) && registers->rax;
        *registers = transfer->first;
    }
    return has_more && is_own_stop && !tracee->must_end &&
           transfer_continue(transfer, tracee->tid, registers);
}

/* The thread is on its way out of the kernel: from a call, or for a signal, or for wick. */
static void return_to_program(struct tracer *tracer, struct tracee *tracee)
{
    struct user_regs_struct registers = tracee->registers;
    int event = tracee->status >> 8,
        signal = event || tracee->status == CALL_STOP ? 0 : tracee->status;
    bool is_own_stop = !signal && (!event || (tracee->status & 0xff) == SIGTRAP);
    tracee->is_continuing = goes_on_transferring(tracee, is_own_stop, &registers);
    if (tracee->is_continuing && !tracer->is_letting_go) {
        tracee->escort = ESCORT_CALLS;
        tracee->cut_call = tracee->transfer.first.orig_rax;
    }
    /* While a thread is attached, even a signal that it ignores disturbs it. */
    bool restarts = (tracee->is_interrupted || signal || tracee->status == CALL_STOP) &&
                    call_restart(&registers);
    if (memcmp(&registers, &tracee->registers, sizeof registers) != 0)
        ptrace(PTRACE_SETREGS, tracee->tid, 0, &registers);
    tracee->is_interrupted = false;
    resume(tracer, tracee, tracee->is_continuing || (is_own_stop && tracee->escort && !restarts),
           signal);
}

static void release(struct tracer *tracer, struct tracee *tracee)
{
    (tracee->is_in_call ? enter_call : return_to_program)(tracer, tracee);
}

/* Says whether it has stopped. It may be forgotten otherwise. */
static bool check(struct tracer *tracer, struct tracee *tracee)
{
    siginfo_t info;
    if (!peek(tracee, &info)) {
        /* In execve, a thread takes its process's id. */
        if (tracee->tid != tracee->pid && !find(tracer, tracee->pid) &&
            ptrace(PTRACE_INTERRUPT, tracee->pid, 0, 0) == 0)
            tracee->tid = tracee->pid;
        else
            forget(tracer, tracee);
    } else if (is_exit(&info)) {
        collect_exit(tracer, tracee);
        forget(tracer, tracee);
    } else if (info.si_pid && ptrace(PTRACE_GETREGS, tracee->tid, 0, &tracee->registers) == 0) {
        tracee->status = info.si_status;
        tracee->is_in_call = tracee->status == CALL_STOP && !tracee->is_in_call;
        return tracee->is_held = true;
    }
    return false;
}

bool tracer_next_stop(struct tracer *tracer, struct stop *stop)
{
    /* From the end, because the last one takes the place of one that is forgotten. */
    for (tracer->turn = tracer->turn ? MIN(tracer->turn, tracer->tracees->len + 1)
                                     : tracer->tracees->len + 1;
         --tracer->turn;) {
        struct tracee *tracee = tracer->tracees->pdata[tracer->turn - 1];
        if (tracee->is_held || !check(tracer, tracee))
            continue;
        if (tracee->is_awaited) {
            set_awaited(tracer, tracee, false);
            *stop = (struct stop){tracee->pid, tracee->tid, tracee->registers};
            return true;
        }
        release(tracer, tracee);
    }
    return false;
}

bool tracer_has(const struct tracer *tracer, u32 tid)
{
    return find(tracer, tid);
}

bool tracer_still_holds(u32 tid)
{
    return ptrace(PTRACE_GETEVENTMSG, tid, 0, &(unsigned long){}) == 0;
}

void tracer_release(struct tracer *tracer, u32 tid)
{
    release(tracer, find(tracer, tid));
}

/*
 * Says whether there is a thread to wait for. One that is in a call of its own is let go at the end
 * of that call, or with the end of the tracer.
 */
static bool release_all(struct tracer *tracer, u64 waited)
{
    bool waits = false;
    for (guint i = 0; i < tracer->tracees->len; i++) {
        struct tracee *tracee = tracer->tracees->pdata[i];
        tracee->escort = 0;
        tracee->must_end = tracee->is_continuing && waited > FINISHING;
        if (tracee->must_end || !(tracee->is_in_call || tracee->is_continuing))
            interrupt(tracee);
        waits |= tracee->is_continuing ? waited < FINISHING + LETTING_GO
                                       : !tracee->is_in_call && waited < LETTING_GO;
    }
    for (struct stop stop; tracer_next_stop(tracer, &stop);)
        tracer_release(tracer, stop.tid);
    return waits && tracer->tracees->len;
}

void tracer_let_go(struct tracer *tracer)
{
    tracer->is_letting_go = true;
    for (u64 began = clock_now(); release_all(tracer, clock_now() - began);)
        g_usleep(100);
    tracer->is_letting_go = false;
}

struct attempt {
    u32 tid;
    pid_t tracer;
    int code;
};

static void *try_to_attach(void *context)
{
    struct attempt *attempt = context;
    attempt->tracer = gettid();
    attempt->code = ptrace(PTRACE_SEIZE, attempt->tid, 0, 0) == 0 ? 0 : errno;
    return nullptr;
}

/* Detaching takes a stop, but the end of a tracer does not. */
bool tracer_may_attach(u32 pid)
{
    g_autoptr(GArray) threads = tasks_list_threads(pid);
    struct task_status status;
    bool has_leader =
        threads->len < 2 || (tasks_read_status(pid, pid, &status) && !task_has_ended(&status));
    struct attempt attempt = {has_leader ? pid : g_array_index(threads, u32, 1)};
    g_thread_join(g_thread_new("wick-attach", try_to_attach, &attempt));
    while (!attempt.code &&
           tasks_read_field(attempt.tid, "TracerPid:", 10, 0) == (u64)attempt.tracer)
        g_thread_yield();
    errno = attempt.code;
    return !attempt.code;
}
