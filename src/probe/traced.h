/* The processes that are traced, each with the uprobes that its files need. */
#pragma once

#include "engines/selection.h"
#include "probe/kernel.h"

/*
 * Borrows the first two. For a command, its probes start with its next execve. One thread makes all
 * these calls, as for a follower.
 */
struct traced *traced_new(struct plan *plan, struct probe_kernel *kernel,
                          const struct selection *selection, GError **error);
/* Removes every uprobe. */
DECLARE_DESTRUCTOR(traced)

/* How many processes it has, other than that one. */
guint traced_count_others(const struct traced *traced, u32 pid);

/* As follower_serve(). Whatever goes wrong from here on is a note in the plan. */
int traced_serve(struct traced *traced);
