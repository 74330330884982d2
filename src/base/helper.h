/* A small process beside wick, for what wick cannot do while it is stopped or once it is killed. */
#pragma once

#include "base/error.h"

struct helper {
    pid_t pid;
    int socket; /* keeps the bounds of messages; the helper reads end of file once wick is gone */
};

/*
 * Runs `serve` in a copy of this process that has only its end of the socket and stderr open. Other
 * threads may have held locks, so `serve` makes only async-signal-safe calls.
 */
bool helper_start(struct helper *helper, const char *name,
                  void (*serve)(int socket, const void *context), const void *context,
                  GError **error);

/* Kills it, if it was started. */
void helper_stop(struct helper *helper);
