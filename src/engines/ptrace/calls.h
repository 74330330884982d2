/*
 * Making good what a stop does to a system call. To stop a thread, ptrace makes it look as if a
 * signal had come. The kernel restarts most calls after that, but some fail with EINTR, and a long
 * transfer returns early with the count so far.
 */
#pragma once

#include <sys/user.h>

#include "base/types.h"

/* The functions that take the registers at the end of a call say whether they changed them. */

/* Has a call that failed with EINTR start again, unless a real signal's handler runs first. */
bool call_restart(struct user_regs_struct *registers);

/* Whether this is, or was, a transfer that a stop can cut short. */
bool call_is_long_transfer(const struct user_regs_struct *registers);

/* Whether a transfer that should have waited to move everything has returned with less. */
bool call_was_cut_short(u32 tid, const struct user_regs_struct *registers);

/* Makes the same call for the rest of the buffer, unless the call takes a list of buffers. */
bool call_continue(struct user_regs_struct *registers);

/* The registers with which the call `first` is to return, now that the call for its rest has. */
struct user_regs_struct call_join(const struct user_regs_struct *first,
                                  const struct user_regs_struct *rest);

bool call_is_exec(const struct user_regs_struct *registers);

/* Whether the thread is in a call that does little else than wait. */
bool call_is_wait(const struct user_regs_struct *registers);
