/* Which processes are to be sampled. */
#pragma once

#include "base/error.h"

enum selection_kind {
    SELECT_COMMAND,   /* one process from its next execve on, with all that descends from it */
    SELECT_PROCESSES, /* running ones, with their descendants, present and future */
    SELECT_CGROUP,    /* whatever is in it, or in one below it, at the time */
    SELECT_MACHINE,
};

struct selection {
    enum selection_kind kind;
    GArray *pids; /* of u32, for the first two kinds */
    char *cgroup; /* its folder */
};

void selection_clear(struct selection *selection);

void selection_set_command(struct selection *selection, u32 pid);

/* Each fails, with the cause, if there is no such thing or wick may not look into it. */
bool selection_add_process(struct selection *selection, u32 pid, GError **error);
/* `path` is a folder, or a path as /proc/PID/cgroup spells it. */
bool selection_set_cgroup(struct selection *selection, const char *path, GError **error);

/* Whether it takes events that watch whole CPUs, as opposed to threads. */
static inline bool selection_is_wide(const struct selection *selection)
{
    return selection->kind >= SELECT_CGROUP;
}

/* The processes that it has now, as an array of u32. wick is never among descendants. */
GArray *selection_list(const struct selection *selection);

/* For the wide kinds, the CPU time that they have used since some moment in the past. */
u64 selection_cpu_time(const struct selection *selection);
