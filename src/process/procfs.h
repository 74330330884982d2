/* What /proc says about a process now. */
#pragma once

#include <glib.h>

#include "process/mapping.h"

/* A struct mapping for each executable mapping; none if the process is gone. */
GArray *procfs_read_mappings(u32 pid);

/* Whether the process has a file of that name in that very place. It costs little. */
bool procfs_still_maps(u32 pid, const struct mapping *mapping);

/* The process's root directory; -1 if it is wick's own, or if the process is gone. */
int procfs_open_root(u32 pid);

enum {
    PROCFS_WAYS_TO_FILE = 4
};

/* Opens what may be a mapping's file, or returns -1. The ways go from the surest to the least. */
int procfs_open_mapped(u32 pid, const struct mapping *mapping, unsigned way);

/* The first of those that is the mapping's inode, whatever has been written to it since. */
int procfs_open_same_inode(u32 pid, const struct mapping *mapping);

/* Copies up to `size` bytes of the process's memory, and returns how many it could. */
size_t process_read_memory(u32 pid, u64 address, void *buffer, size_t size);

struct process_identity {
    u32 own_pid; /* in its own PID namespace */
    u32 owner;
};

/* For a process that is gone, it assumes wick's namespace and user. */
struct process_identity procfs_identity(u32 pid);

/* The value of a numeric sysctl such as "kernel/perf_event_max_stack", or `fallback`. */
s64 procfs_sysctl(const char *name, s64 fallback);
