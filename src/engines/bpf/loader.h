/* Loading the BPF programs, and the memory that they share with user space. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/scope.h"
#include "engines/bpf/protocol.h"
#include "unwind/table.h"

struct programs {
    struct control *control;
    struct rule_table *table;
    int ring_fd;
    u32 cpu_count; /* that the machine can have */
    /* private */
    struct sampler *skeleton;
    GArray *events;
    guint last_hooked; /* the index of its first */
};

/*
 * Loads the programs and hooks them to the life of processes. It fills in the rest of `settings`.
 */
struct programs *programs_load(struct settings settings, GError **error);
DECLARE_DESTRUCTOR(programs)

/*
 * Has an event on each CPU take samples. Per-task timers would start afresh in each short process.
 */
bool programs_hook_event(struct programs *programs, struct perf_event_attr attributes,
                         GError **error);
void programs_set_sampling(struct programs *programs, bool is_on);

/* Restarts the last event that was hooked, with another period. */
void programs_set_period(struct programs *programs, u64 period);

/* For ADMIT_LISTED. Says whether the process is new to the list. */
bool programs_admit(struct programs *programs, u32 pid);

/* The generation that a target has now, or 0 if it is gone. */
u32 programs_generation(const struct programs *programs, u32 target);

/* The kernel's function at `address`, or nullptr. The name is valid until the next call. */
const char *programs_kernel_name(const struct programs *programs, u64 address);
