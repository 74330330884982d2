/* Which process has what mapped, kept up to date by the kernel's records of each change. */
#pragma once

#include "base/scope.h"
#include "process/mapping.h"
#include "process/tasks.h"

enum change_kind {
    CHANGE_MAP,
    CHANGE_EXEC,
    CHANGE_NAME, /* of a thread */
    CHANGE_FORK, /* of a thread too */
    CHANGE_EXIT, /* of a thread */
    CHANGE_LOST, /* changes between `time` and `until` may be missing */
};

struct change {
    u64 time;
    enum change_kind kind;
    u32 pid, parent_pid;
    u32 tid, parent_tid;
    struct task_name name;
    u64 until;
    struct mapping mapping;
};

void change_clear(struct change *change);
#define auto_change __attribute__((cleanup(change_clear))) struct change

struct process {
    u32 pid;
    u64 serial;     /* is never the same for two processes, or for two programs of one */
    u64 start_time; /* before which no JIT map can be about it; 0 if not known */
    /* The same of the process that started its program, and that it was forked from if it was. */
    u32 origin_pid;
    u64 origin_start_time;
    GArray *mappings; /* of struct mapping, in order of address */
    u64 version;      /* changes with the mappings, and is never the same for two processes */
    /*
     * False where no records arrive for it, as after it ran a setuid program or after a loss. Its
     * mappings are then only as good as the last that were set.
     */
    bool is_followed;
    bool has_generated_code;
    bool has_exited;
    bool is_past;                    /* it is known from a file, so its id means nothing to /proc */
    u64 generation_read, moves_read; /* for the engine's use; the first is 0 once it is outdated */
    /* private */
    struct task_name name;
    GHashTable *threads; /* from the id to the name */
    struct task_label last_to_exit;
    u64 last_seen;
};

struct processes *processes_new(void);
/* For the records of a file, in which a process is followed from the first that tells of it. */
struct processes *processes_new_of_past(void);
DECLARE_DESTRUCTOR(processes)

/* Queues a copy. Changes may come in any order, if each comes before its time is reached. */
void processes_queue(struct processes *processes, const struct change *change);

/* Applies the changes up to `time`. */
void processes_advance(struct processes *processes, u64 time);

/* The process as of the last advance. It is valid until the next one. */
struct process *processes_get(struct processes *processes, u32 pid);

/* The ids of those that are known and have not exited, as an array of u32. */
GArray *processes_list(struct processes *processes);

void processes_each_mapping(const struct processes *processes,
                            void (*visit)(void *context, const struct mapping *mapping),
                            void *context);

/* Takes `pid` for a new process, or a new program, of which no records arrive. */
struct process *processes_restart(struct processes *processes, u32 pid);

/* False if /proc may be showing another program than the one that ran at the last advance. */
bool processes_may_adopt(const struct processes *processes, u32 pid);

/*
 * Follows a process that was there before its records began, from mappings that /proc has just
 * shown. Every change up to that moment must be queued, so that those still to come can be taken
 * out again. Where that cannot be done, nothing happens.
 */
void processes_adopt(struct processes *processes, u32 pid, const GArray *mappings);

/* Its id for /proc and for reading its memory: 0, which no process has, if it is past. */
static inline u32 process_live_pid(const struct process *process)
{
    return process->is_past ? 0 : process->pid;
}

bool process_has_thread(const struct process *process, u32 tid);
struct task_label process_label(const struct process *process, u32 tid);

/* Replaces the mappings by a copy of these, or by none. */
void process_set_mappings(struct processes *processes, struct process *process,
                          const GArray *mappings);

struct mapping *process_find_mapping(const struct process *process, u64 address);
