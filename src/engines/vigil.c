#include "engines/vigil.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "process/tasks.h"

struct vigil {
    const struct selection *selection;
    struct command *command;
    int signals; /* where there is none */
    u64 start_time;
};

static bool take_over_signals(struct vigil *vigil, GError **error)
{
    static const int taken[] = {SIGINT,  SIGTERM, SIGQUIT, SIGUSR1, SIGTSTP,
                                SIGCHLD, SIGPIPE, SIGXFSZ, SIGTTOU};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        sigaddset(&signals, taken[i]);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, nullptr, &on_hangup) == 0 &&
        on_hangup.sa_handler != SIG_IGN) /* by nohup */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    signal(SIGCHLD, SIG_DFL);

    vigil->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return vigil->signals >= 0 || fail_errno(error, "cannot take over signals");
}

struct vigil *vigil_new(struct selection *selection, const struct command_options *launch,
                        struct command **command, GError **error)
{
    owned(vigil) vigil = g_new(struct vigil, 1);
    *vigil = (struct vigil){selection, nullptr, -1, clock_now()};
    if (!launch->argv)
        return take_over_signals(vigil, error) ? g_steal_pointer(&vigil) : nullptr;
    if (!(*command = vigil->command = command_prepare(launch, error)))
        return nullptr;
    if (selection->kind == SELECT_COMMAND)
        selection_set_command(selection, (u32)command_pid(*command));
    return g_steal_pointer(&vigil);
}

void vigil_free(struct vigil *vigil)
{
    fd_clear(&vigil->signals);
    g_free(vigil);
}

int vigil_fd(const struct vigil *vigil)
{
    return vigil->command ? command_fd(vigil->command) : vigil->signals;
}

enum command_event vigil_next_event(struct vigil *vigil)
{
    if (vigil->command)
        return command_next_event(vigil->command);
    for (struct signalfd_siginfo info; read(vigil->signals, &info, sizeof info) == sizeof info;) {
        switch (info.ssi_signo) {
        case SIGINT:
        case SIGTERM:
        case SIGQUIT:
        case SIGHUP:
            return COMMAND_ENDED;
        case SIGUSR1:
            return COMMAND_TOGGLE;
        case SIGTSTP:
            return COMMAND_STOPPED;
        default:
            break;
        }
    }
    return COMMAND_NO_EVENT;
}

void vigil_stop(struct vigil *vigil)
{
    if (vigil->command)
        command_stop_too(vigil->command);
    else
        raise(SIGSTOP);
}

bool vigil_is_over(const struct vigil *vigil)
{
    const struct selection *selection = vigil->selection;
    if (vigil->command)
        return false;
    if (selection_is_wide(selection))
        return selection->cgroup && access(selection->cgroup, F_OK) != 0;
    for (guint i = 0; i < selection->pids->len; i++) {
        u32 pid = g_array_index(selection->pids, u32, i);
        struct task_status status;
        if (tasks_read_status(pid, pid, &status) && status.start_time <= vigil->start_time &&
            (!task_has_ended(&status) || status.thread_count > 1))
            return false;
    }
    return true;
}
