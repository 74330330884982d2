#include "engines/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "engines/account.h"
#include "engines/witness.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

struct command {
    struct command_options options;
    pid_t pid;
    int gate; /* a byte lets the process exec; it answers with a struct failure, or hangs up */
    int signals;
    struct witness *witness;
    int stop_signal;
    struct command_end end;
};

struct failure {
    int code;
    bool is_of_exec;
};

static G_NORETURN void run_child(const struct command_options *options,
                                 const struct account *account, int gate)
{
    char go = 0;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    if (options->sends_stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    struct failure failure = {.is_of_exec = !account || account_become(account)};
    if (failure.is_of_exec)
        execvp(options->argv[0], options->argv);
    failure.code = errno;
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

/* The child has already inherited the mask and dispositions that wick was given. */
static int take_over_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    signal(SIGCHLD, SIG_DFL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool fork_child(struct command *command, GError **error)
{
    owned(account) account = nullptr;
    if (command->options.user && !(account = account_find(command->options.user, error)))
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket");
    command->gate = ends[0];
    auto_close int child_end = ends[1];
    command->pid = fork();
    if (command->pid == 0) {
        close(command->gate);
        run_child(&command->options, account, child_end);
    }
    return command->pid > 0 || fail_errno(error, "cannot fork");
}

static bool listen_for_signals(struct command *command, GError **error)
{
    command->signals = take_over_signals();
    if (command->signals < 0)
        return fail_errno(error, "cannot take over signals");
    command->witness = witness_new(command->pid, error);
    return command->witness;
}

struct command *command_prepare(const struct command_options *options, GError **error)
{
    owned(command) command = g_new(struct command, 1);
    *command = (struct command){.options = *options, .gate = -1, .signals = -1};
    return fork_child(command, error) && listen_for_signals(command, error)
               ? g_steal_pointer(&command)
               : nullptr;
}

void command_free(struct command *command)
{
    if (command->gate >= 0 && command->pid > 0) {
        kill(command->pid, SIGKILL);
        waitpid(command->pid, nullptr, 0);
    }
    g_clear_pointer(&command->witness, witness_free);
    fd_clear(&command->gate);
    fd_clear(&command->signals);
    g_free(command);
}

pid_t command_pid(const struct command *command)
{
    return command->pid;
}

bool command_start(struct command *command, int *status, GError **error)
{
    const struct command_options *options = &command->options;
    struct failure failure = {};
    if (send(command->gate, "", 1, MSG_NOSIGNAL) != 1)
        return fail(error, "interrupted before %s started", options->argv[0]);
    if (recv(command->gate, &failure, sizeof failure, MSG_WAITALL) != sizeof failure) {
        fd_clear(&command->gate);
        return true;
    }
    errno = failure.code;
    if (!failure.is_of_exec)
        return fail_errno(error, "cannot become user %s", options->user);
    *status = failure.code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    if (failure.code == ENOENT && !strchr(options->argv[0], '/'))
        return fail(error, "%s: command not found", options->argv[0]);
    return fail_errno(error, "%s", options->argv[0]);
}

int command_fd(const struct command *command)
{
    return command->signals;
}

static u64 time_of(struct timeval time)
{
    return nanoseconds_of((struct timespec){time.tv_sec, time.tv_usec * 1000});
}

/* With no terminal there is no shell to tell, and the command's children may well run on. */
static bool is_job_control_stop(int signal)
{
    auto_close int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return signal != SIGSTOP || terminal >= 0;
}

static enum command_event check_child(struct command *command)
{
    /* A stop for the ptrace engine is that engine's to see to. */
    siginfo_t next = {};
    waitid(P_PID, (id_t)command->pid, &next, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    int status = 0;
    struct rusage usage;
    if (!next.si_pid || next.si_code == CLD_TRAPPED ||
        wait4(command->pid, &status, WNOHANG | WUNTRACED, &usage) != command->pid)
        return COMMAND_NO_EVENT;
    if (WIFSTOPPED(status)) {
        command->stop_signal = WSTOPSIG(status);
        return is_job_control_stop(command->stop_signal) ? COMMAND_STOPPED : COMMAND_NO_EVENT;
    }
    command->end = (struct command_end){
        WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status),
        time_of(usage.ru_utime) + time_of(usage.ru_stime),
    };
    return COMMAND_ENDED;
}

/* The command gets each signal once: from its sender if that reached it, and else from wick. */
static enum command_event relay(struct command *command, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    if ((pid_t)info->ssi_pid == getpid()) /* as SIGPIPE is, after a write of wick's own */
        return COMMAND_NO_EVENT;
    bool is_for_group = witness_saw(command->witness, signal);
    if (!is_for_group && signal == SIGUSR1)
        return COMMAND_TOGGLE;

    pid_t group = getpgid(command->pid);
    if (!is_for_group && info->ssi_code == SI_QUEUE)
        sigqueue(command->pid, signal, (union sigval){.sival_ptr = (void *)info->ssi_ptr});
    else if (!is_for_group && (pid_t)info->ssi_pid != command->pid)
        kill(command->pid, signal);
    /* Without wick, a command that made itself a group would have led the job's group already. */
    else if (is_for_group && group == command->pid && getpgrp() == getpid())
        kill(-group, signal);
    return COMMAND_NO_EVENT;
}

enum command_event command_next_event(struct command *command)
{
    enum command_event event = COMMAND_NO_EVENT;
    struct signalfd_siginfo info;
    while (!event && read(command->signals, &info, sizeof info) == sizeof info)
        event = info.ssi_signo == SIGCHLD ? check_child(command) : relay(command, &info);
    return event;
}

void command_stop_too(struct command *command)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, command->stop_signal);
    witness_wake_me(command->witness);
    raise(command->stop_signal);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

void command_stop_with(struct command *command, int signal)
{
    command->stop_signal = signal;
    if (is_job_control_stop(signal))
        command_stop_too(command);
}

struct command_end command_end(const struct command *command)
{
    return command->end;
}

struct command_end command_wait(struct command *command)
{
    for (enum command_event event; (event = command_next_event(command)) != COMMAND_ENDED;) {
        if (event == COMMAND_STOPPED)
            command_stop_too(command);
        else if (event == COMMAND_NO_EVENT)
            poll(&(struct pollfd){command->signals, POLLIN}, 1, -1);
    }
    return command->end;
}
