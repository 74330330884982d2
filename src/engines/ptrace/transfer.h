/*
 * Finishing a long transfer that a stop has cut short. A blocking write, for one, returns early
 * with the count so far. The thread is made to call again for the rest, and then to return the sum.
 */
#pragma once

#include <sys/user.h>

#include "base/types.h"

/* Whether the call that the thread is in is one that a stop can cut short. */
bool transfer_is_long(const struct user_regs_struct *registers);

struct transfer {
    struct user_regs_struct first; /* at the end of the program's own call; rax has the sum */
    u64 asked;                     /* of the call that is under way */
};

/* At the end of a call: says whether it should have moved more, and if so fills in `transfer`. */
bool transfer_begin(struct transfer *transfer, u32 tid, const struct user_regs_struct *registers);

/* Sets up the call for the next part, or returns false if nothing is left. */
bool transfer_continue(struct transfer *transfer, u32 tid, struct user_regs_struct *registers);

/* Adds the result of that call, and says whether it has moved all that it was asked to. */
bool transfer_add(struct transfer *transfer, const struct user_regs_struct *registers);
