#include "probe/follower.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "engines/ptrace/calls.h"
#include "process/tasks.h"

enum {
    EVENTS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC,
    STOPS_AT_ONCE = 1000, /* so that a storm of signals cannot keep the caller from its chores */
};

struct follower {
    struct follower_calls calls;
    u32 child;
    GHashTable *process_of; /* by thread */
};

struct follower *follower_new(const struct follower_calls *calls, u32 child)
{
    return g_memdup2(&(struct follower){*calls, child, g_hash_table_new(nullptr, nullptr)},
                     sizeof(struct follower));
}

void follower_free(struct follower *follower)
{
    g_hash_table_unref(follower->process_of);
    g_free(follower);
}

/* A thread that refuses may have ended, or have been taken on at its birth. */
bool follower_add(struct follower *follower, u32 pid)
{
    int code = ESRCH;
    bool has_any = false;
    for (bool has_new = true; has_new;) {
        g_autoptr(GArray) threads = tasks_list_threads(pid);
        has_new = false;
        for (guint i = 0; i < threads->len; i++) {
            u32 tid = g_array_index(threads, u32, i);
            if (g_hash_table_contains(follower->process_of, GUINT_TO_POINTER(tid)))
                continue;
            if (ptrace(PTRACE_SEIZE, tid, 0, EVENTS) == 0)
                has_any = has_new = g_hash_table_insert(follower->process_of, GUINT_TO_POINTER(tid),
                                                        GUINT_TO_POINTER(pid));
            else
                code = errno;
        }
    }
    errno = code;
    return has_any;
}

static u32 meet(struct follower *follower, u32 tid)
{
    u32 pid = (u32)tasks_read_field(tid, "Tgid:", 10, tid),
        parent = (u32)tasks_read_field(tid, "PPid:", 10, 0);
    g_hash_table_insert(follower->process_of, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(pid));
    if (pid == tid)
        follower->calls.has_new_code(follower->calls.context, pid,
                                     syscall(SYS_kcmp, pid, parent, KCMP_VM, 0, 0) == 0);
    return pid;
}

/* While a thread is traced, even a signal that it ignores ends some calls with EINTR. */
static void pass_signal(struct follower *follower, u32 pid, u32 tid, int signal)
{
    siginfo_t info;
    if ((signal == SIGURG || signal == SIGSTOP) && ptrace(PTRACE_GETSIGINFO, tid, 0, &info) == 0 &&
        info.si_code == SI_KERNEL && follower->calls.take_summons(follower->calls.context, tid)) {
        follower->calls.has_new_code(follower->calls.context, pid, false);
        signal = 0;
    }
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0, &registers) == 0 && call_restart(&registers))
        ptrace(PTRACE_SETREGS, tid, 0, &registers);
    ptrace(PTRACE_CONT, tid, 0, signal);
}

/* Returns the signal of a stop by job control, or 0. */
static int see_to_stop(struct follower *follower, u32 tid, int status)
{
    int event = status >> 8, signal = status & 0xff;
    u32 pid = GPOINTER_TO_UINT(g_hash_table_lookup(follower->process_of, GUINT_TO_POINTER(tid)));
    pid = pid ? pid : meet(follower, tid);
    unsigned long former = 0;
    if (event == PTRACE_EVENT_EXEC && ptrace(PTRACE_GETEVENTMSG, tid, 0, &former) == 0) {
        if (former != tid) {
            g_hash_table_remove(follower->process_of, GUINT_TO_POINTER(former));
            follower->calls.has_new_leader(follower->calls.context, pid);
        }
        follower->calls.has_new_code(follower->calls.context, pid, false);
    }
    bool is_job_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    if (event)
        ptrace(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, 0, 0);
    else
        pass_signal(follower, pid, tid, signal);
    return is_job_stop ? signal : 0;
}

int follower_serve(struct follower *follower)
{
    int stop_signal = 0;
    for (int i = 0; i < STOPS_AT_ONCE; i++) {
        /* Only a peek, so that a signal which a thread has stopped for outlives wick. */
        siginfo_t info = {};
        if (waitid(P_ALL, 0, &info,
                   WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) != 0 ||
            !info.si_pid)
            break;
        u32 tid = (u32)info.si_pid;
        if (info.si_code == CLD_TRAPPED) {
            /*
             * But wick's own SIGSTOP must not, and a thread whose execve has changed its id takes
             * no request until then.
             */
            if (info.si_status == SIGSTOP || info.si_status >> 8 == PTRACE_EVENT_EXEC)
                waitid(P_PID, tid, &(siginfo_t){}, WSTOPPED | WNOHANG | __WALL);
            int signal = see_to_stop(follower, tid, info.si_status);
            stop_signal = tid == follower->child ? signal : stop_signal;
            continue;
        }
        if (tid == follower->child)
            break;
        waitpid((pid_t)tid, nullptr, __WALL);
        follower->calls.take_summons(follower->calls.context, tid); /* if it was killed before */
        if (GPOINTER_TO_UINT(g_hash_table_lookup(follower->process_of, GUINT_TO_POINTER(tid))) ==
            tid)
            follower->calls.has_ended(follower->calls.context, tid);
        g_hash_table_remove(follower->process_of, GUINT_TO_POINTER(tid));
    }
    return stop_signal;
}
