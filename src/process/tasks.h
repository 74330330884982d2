/* Threads and processes, as /proc lists and describes them now. */
#pragma once

#include <glib.h>

#include "base/types.h"

/* What follows the name is zero, or is not looked at. */
struct task_name {
    char text[16];
};

struct task_label {
    u32 pid, tid;
    struct task_name name, process_name;
};

/* False in a new PID namespace that still has the outer /proc, where ids mean other processes. */
bool procfs_is_own(void);
#define FOREIGN_PROC "/proc is not that of wick's PID namespace: mount that one"

/* Each gives an array of u32, which is empty if there is nothing to list. */
GArray *tasks_list_processes(void);
GArray *tasks_list_threads(u32 pid);
GArray *tasks_list_children(u32 pid, u32 tid);
/* Adds the numbers in a file to `ids`. */
void tasks_read_ids(const char *path, GArray *ids);

/* Reads a short file of the thread's into a string. False, with errno set, if it cannot. */
bool tasks_read_file(u32 pid, u32 tid, const char *name, char *text, size_t size);

struct task_status {
    struct task_name name;
    char state; /* as ps shows it */
    bool is_of_kernel;
    u32 parent, thread_count;
    u64 start_time; /* on the clock of samples, to the nearest tick below */
    u64 first_sp;   /* of its program; 0 if wick may not know */
};

bool tasks_read_status(u32 pid, u32 tid, struct task_status *status);

static inline bool task_has_ended(const struct task_status *status)
{
    return status->state == 'Z' || status->state == 'X';
}

/* The scheduler's accounts. They are exact only while the thread is off its CPU. */
struct task_times {
    u64 running, runnable;
    u64 turns; /* how often it has been put on a CPU */
};

bool tasks_read_times(u32 pid, u32 tid, struct task_times *times);

/* The number after `key`, such as "TracerPid:", in the status of a process, or of wick for 0. */
u64 tasks_read_field(u32 pid, const char *key, unsigned base, u64 fallback);
