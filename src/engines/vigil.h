/*
 * Waits for the signals that steer wick, and for the end of the target. Those are a launched
 * command's to tell of. Without one, the vigil takes the signals itself, and polls the target.
 */
#pragma once

#include "engines/command.h"
#include "engines/selection.h"

/*
 * Call it before any thread exists: from here on wick takes its signals in vigil_next_event(). If
 * `launch` has a command, that is prepared and put in `command`. The vigil only borrows it.
 */
struct vigil *vigil_new(struct selection *selection, const struct command_options *launch,
                        struct command **command, GError **error);
DECLARE_DESTRUCTOR(vigil)

/* Readable when there may be an event, and on SIGCHLD. */
int vigil_fd(const struct vigil *vigil);

/* Without a command, COMMAND_ENDED is for a signal to end wick, and COMMAND_STOPPED for Ctrl-Z. */
enum command_event vigil_next_event(struct vigil *vigil);

/* The answer to COMMAND_STOPPED: stops wick, so that its shell sees a stopped job. */
void vigil_stop(struct vigil *vigil);

/* Without a command: whether the processes named have all ended, or the cgroup has been removed. */
bool vigil_is_over(const struct vigil *vigil);
