/*
 * A signal does not say whether it was sent to wick alone or to its whole process group, and only
 * in the first case must the command be sent it too. The witness is a process in that group which
 * nobody addresses by itself, so what it has received was sent to the group.
 */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/* Call it with the signals of interest blocked. */
struct witness *witness_new(pid_t command, GError **error);
DECLARE_DESTRUCTOR(witness)

/* Whether a signal that wick has just received went to the whole group. */
bool witness_saw(struct witness *witness, int signal);

/* Has it continue wick, which is about to stop, should the command alone be continued or killed. */
void witness_wake_me(struct witness *witness);
