#include "base/helper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/scope.h"

bool helper_start(struct helper *helper, const char *name,
                  void (*serve)(int socket, const void *context), const void *context,
                  GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket");
    auto_close int own_end = ends[0], helper_end = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(error, "cannot fork");
    if (pid == 0) {
        prctl(PR_SET_NAME, name);
        dup2(helper_end, STDIN_FILENO);
        close(STDOUT_FILENO);
        close_range(STDERR_FILENO + 1, ~0U, 0);
        serve(STDIN_FILENO, context);
        _exit(EXIT_SUCCESS);
    }
    *helper = (struct helper){pid, fd_steal(&own_end)};
    return true;
}

void helper_stop(struct helper *helper)
{
    if (!helper->pid)
        return;
    kill(helper->pid, SIGKILL);
    waitpid(helper->pid, nullptr, 0);
    close(helper->socket);
    helper->pid = 0;
}
