/* Noticing Ctrl-C in a long wait, while the recorder has its signals blocked. */
#pragma once

#include <signal.h>

static inline bool is_interrupt_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}
