/* What /proc says about a process now. */
#pragma once

#include <glib.h>

#include "base/types.h"

/* A struct mapping for each executable mapping; none if the process is gone. */
GArray *procfs_read_mappings(u32 pid);

/* The value of a numeric sysctl such as "kernel/perf_event_max_stack", or `fallback`. */
s64 procfs_sysctl(const char *name, s64 fallback);
