/* The kernel's records of what a process and its descendants map, fork and exec. */
#pragma once

#include "base/error.h"
#include "process/processes.h"

/* Records start at the process's next execve. */
struct sideband *sideband_open(pid_t pid, GError **error);
DECLARE_DESTRUCTOR(sideband)

/* Readable when a ring is filling up. */
int sideband_fd(const struct sideband *sideband);

/* Queues every change that has happened so far, or a CHANGE_LOST from where some may be missing. */
void sideband_drain(struct sideband *sideband, struct processes *processes);

/* The CPU time that all of them have used. */
u64 sideband_cpu_time(const struct sideband *sideband);
