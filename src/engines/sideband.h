/* Keeps track of what the selected processes map, fork and exec, from the kernel's records. */
#pragma once

#include "engines/selection.h"
#include "process/processes.h"

enum {
    SIDEBAND_RING = 512 << 10 /* is enough for a storm of forks */
};

/* Borrows `selection`. `ring_size` is for each CPU, and is less where memory is short. */
struct sideband *sideband_open(const struct selection *selection, size_t ring_size, GError **error);
DECLARE_DESTRUCTOR(sideband)

struct processes *sideband_processes(struct sideband *sideband);

/* Queues every change that has happened so far, or a CHANGE_LOST from where some may be missing. */
void sideband_drain(struct sideband *sideband);

/* Waits for the sideband, for samples or for `fd`, and says whether the last is readable. */
bool sideband_wait(const struct sideband *sideband, int samples_fd, int fd, u64 timeout);

/* Drains it, and applies the changes from well before `time`, up to which all samples are in. */
void sideband_catch_up(struct sideband *sideband, u64 time);

/* The process as it was at `time`, which must not be in the future. */
struct process *sideband_process_at(struct sideband *sideband, u32 pid, u64 time);

/* The same, but it first tries to follow a process that is not followed, from /proc. */
struct process *sideband_follow(struct sideband *sideband, u32 pid, u64 time);

/* Calls `visit` for each thread that is selected now. */
void sideband_each_thread(struct sideband *sideband, void (*visit)(void *context, u32 pid, u32 tid),
                          void *context);

/* The CPU time that they have used since it was opened. It takes a system call for each event. */
u64 sideband_cpu_time(struct sideband *sideband);
