#include "engines/witness.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/helper.h"

/*
 * Signals that come together merge, and not alike in both processes: one sighting covers a burst.
 */
constexpr u64 BURST = 50 * MILLISECOND;

enum {
    WAKE_REQUEST = 0, /* any other request is the number of a signal */
    WATCH_INTERVAL_MS = 20,
    ANSWER_TIMEOUT_MS = 1000,
};

struct witness {
    struct helper helper;
};

struct answer {
    u8 signal;
    bool was_seen;
};

struct status_paths {
    char command[32], wick[32];
};

/* A process that wick traces gets no further towards going on than to have the signal pending. */
static bool is_stopped(const char *path)
{
    char text[4096] = "";
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (read(fd, text, sizeof text - 1) <= 0 || !strcasestr(text, "\nState:\tT"))
        return false;
    const char *pending = strstr(text, "\nShdPnd:");
    return !pending || !(strtoull(pending + strlen("\nShdPnd:"), nullptr, 16) >> (SIGCONT - 1) & 1);
}

/* Returns whether it woke wick. Any request shows that wick is awake. */
static bool watch(int socket, const struct status_paths *paths)
{
    struct pollfd request = {.fd = socket, .events = POLLIN};
    while (poll(&request, 1, WATCH_INTERVAL_MS) == 0)
        if (is_stopped(paths->wick) && !is_stopped(paths->command))
            return kill(getppid(), SIGCONT) == 0;
    return false;
}

static void serve(int socket, const void *paths)
{
    u64 last_seen[NSIG] = {};
    for (u8 signal; read(socket, &signal, 1) == 1;) {
        if (signal == WAKE_REQUEST) {
            if (watch(socket, paths))
                last_seen[SIGCONT] = clock_now();
            continue;
        }
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, signal);
        if (sigtimedwait(&wanted, nullptr, &(struct timespec){}) > 0)
            last_seen[signal] = clock_now();
        struct answer answer = {signal, clock_now() - last_seen[signal] < BURST};
        send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
    }
}

struct witness *witness_new(pid_t command, GError **error)
{
    struct status_paths paths;
    g_snprintf(paths.command, sizeof paths.command, "/proc/%d/status", command);
    g_snprintf(paths.wick, sizeof paths.wick, "/proc/%d/status", getpid());
    g_autofree struct witness *witness = g_new(struct witness, 1);
    return helper_start(&witness->helper, "signal-witness", serve, &paths, error)
               ? g_steal_pointer(&witness)
               : nullptr;
}

void witness_free(struct witness *witness)
{
    helper_stop(&witness->helper);
    g_free(witness);
}

static bool ask(struct witness *witness, u8 request)
{
    return send(witness->helper.socket, &request, 1, MSG_NOSIGNAL) == 1;
}

bool witness_saw(struct witness *witness, int signal)
{
    if (!ask(witness, (u8)signal))
        return false;
    struct pollfd reply = {.fd = witness->helper.socket, .events = POLLIN};
    struct answer answer;
    while (poll(&reply, 1, ANSWER_TIMEOUT_MS) > 0 && read(reply.fd, &answer, sizeof answer) > 0)
        if (answer.signal == signal)
            return answer.was_seen;
    return false;
}

void witness_wake_me(struct witness *witness)
{
    ask(witness, WAKE_REQUEST);
}
