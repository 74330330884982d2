/*
 * Holds a process at each moment at which it needs new uprobes: as it is born, as it calls execve,
 * and as it maps code. That takes ptrace. Signals and job control are passed through.
 *
 * One thread makes all these calls, and its end lets go of every process without disturbing any.
 */
#pragma once

#include "base/scope.h"
#include "base/types.h"

struct follower_calls {
    void *context;
    /* `shares_memory` is for a child of vfork(), until it calls execve. */
    void (*has_new_code)(void *context, u32 pid, bool shares_memory);
    void (*has_ended)(void *context, u32 pid);
    /* Another thread has called execve, and so replaced the main one, by which uprobes go. */
    void (*has_new_leader)(void *context, u32 pid);
    /* Whether a thread's signal only says that it has new code. It answers so once. */
    bool (*take_summons)(void *context, u32 tid);
};

/* The exit of `child`, if that is not 0, is left for its parent in wick to collect. */
struct follower *follower_new(const struct follower_calls *calls, u32 child);
DECLARE_DESTRUCTOR(follower)

/* Takes on all of a process's threads, and stops none. False, with errno set, if it may not. */
bool follower_add(struct follower *follower, u32 pid);

/*
 * Sees to the threads that wait. SIGCHLD tells of those. Returns the signal that has stopped
 * `child`, or 0.
 */
int follower_serve(struct follower *follower);
