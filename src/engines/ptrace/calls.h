/*
 * What a stop does to a system call. To stop a thread, ptrace makes it look as if a signal had
 * come. The kernel restarts most calls after that, but some fail with EINTR.
 */
#pragma once

#include <sys/user.h>

#include "base/types.h"

/* -1 outside a call, and in a 32-bit program, whose calls have other numbers. */
s64 call_number(const struct user_regs_struct *registers);

/*
 * Has a call that failed with EINTR start again, unless a real signal's handler runs first. Says
 * whether it has changed the registers.
 */
bool call_restart(struct user_regs_struct *registers);

bool call_is_exec(const struct user_regs_struct *registers);

/* Whether the thread is in a call that does little else than wait. */
bool call_is_wait(const struct user_regs_struct *registers);

/* Whether a thread that sleeps in this call, or in none for -1, would go on just as it was. */
bool call_survives_stop(s64 number, u64 fourth_argument);
