/* What stands in for a command where wick launches none: its own signals, and the processes of -p.
 */
#pragma once

#include "engines/command.h"
#include "engines/selection.h"

/* Call it before any thread exists: from here on wick takes its signals in vigil_next_event(). */
struct vigil *vigil_new(const struct selection *selection, GError **error);
DECLARE_DESTRUCTOR(vigil)

/* Readable when there may be an event, and on SIGCHLD. */
int vigil_fd(const struct vigil *vigil);

/* COMMAND_ENDED is for a signal to end the recording, and COMMAND_STOPPED for Ctrl-Z. */
enum command_event vigil_next_event(struct vigil *vigil);

/* Whether the processes that were named have all ended, or the cgroup has been removed. */
bool vigil_is_over(const struct vigil *vigil);
