#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Sets the size and the clock. Returns a descriptor that is closed on exec, or -1 and errno. */
int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu, unsigned long flags);

/* The CPUs that are online, as an array of int. */
GArray *online_cpus(GError **error);
