/*
 * A launched command. It shares wick's process group, terminal and streams, and wick stands in for
 * it towards its own parent: it passes signals down, and stops and exits as the command does.
 */
#pragma once

#include "base/error.h"
#include "base/scope.h"

struct command_options {
    char **argv;
    const char *user; /* to run as, or nullptr */
    bool sends_stdout_to_stderr;
};

/*
 * Forks the process, which waits for command_start(). Call it before any thread exists: from here
 * on wick blocks its signals, and takes them in command_next_event().
 */
struct command *command_prepare(const struct command_options *options, GError **error);
/* A command that has started is left to run. */
DECLARE_DESTRUCTOR(command)

pid_t command_pid(const struct command *command);

/* Lets it exec. On failure, `status` is what a shell would exit with, if that applies. */
bool command_start(struct command *command, int *status, GError **error);

/* Readable when there may be an event. */
int command_fd(const struct command *command);

enum command_event {
    COMMAND_NO_EVENT,
    COMMAND_ENDED,
    COMMAND_STOPPED, /* answer with command_stop_too() */
    COMMAND_TOGGLE,  /* wick was asked to pause or resume sampling */
};

enum command_event command_next_event(struct command *command);

/* Stops wick, so that its shell sees a stopped job, until the command goes on. */
void command_stop_too(struct command *command);

/* The same for a command that wick traces, whose stop only the tracer hears of. */
void command_stop_with(struct command *command, int signal);

struct command_end {
    int status;   /* as a shell reports it */
    u64 cpu_time; /* with that of the children it waited for */
};

struct command_end command_end(const struct command *command);

/* Stands in for the command until it ends. */
struct command_end command_wait(struct command *command);
