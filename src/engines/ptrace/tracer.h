/*
 * Stops threads for a moment, and lets them go on as if nothing had happened.
 *
 * The tracer is the thread that first calls tracer_interrupt(). The kernel lets go of every tracee
 * when that thread ends, and only that frees one which cannot be made to stop, as in a hung mount.
 */
#pragma once

#include <sys/user.h>

#include "base/scope.h"
#include "base/types.h"

/* The exit of `child`, if that is not 0, is left for its parent in wick to collect. */
struct tracer *tracer_new(u32 child);
DECLARE_DESTRUCTOR(tracer)

/* Asks a thread to stop, unless it has been asked. False, with errno set, if it cannot be. */
bool tracer_interrupt(struct tracer *tracer, u32 pid, u32 tid);

/* How many threads have been asked and have not yet stopped. SIGCHLD comes as each does. */
guint tracer_count_awaited(const struct tracer *tracer);

bool tracer_has(const struct tracer *tracer, u32 tid);

struct stop {
    u32 pid, tid;
    struct user_regs_struct registers;
};

/* Gives a thread that has stopped as asked, if there is one. It waits for tracer_release(). */
bool tracer_next_stop(struct tracer *tracer, struct stop *stop);
/* False if it has been killed meanwhile, and so may have lost its memory. */
bool tracer_still_holds(u32 tid);
void tracer_release(struct tracer *tracer, u32 tid);

/* Lets go of all the threads that it can within a moment. */
void tracer_let_go(struct tracer *tracer);

/*
 * Tries it on a thread of its own, and disturbs nothing. False, with errno set, if it is refused.
 */
bool tracer_may_attach(u32 pid);
