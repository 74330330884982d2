/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their user-space half agree on. */
#pragma once

#include "engines/bpf/records.h"
#include "unwind/go_step.h"

enum {
    KERNEL_FRAMES_MAX = 255, /* also a mask */
    RULE_CACHE_BITS = 11,
    STACK_WINDOW = STACK_PAGE,
};

/* How a process becomes a target, other than by being forked from one. */
enum admission {
    ADMIT_AT_EXEC, /* one process, when it calls execve */
    ADMIT_LISTED,
    ADMIT_IN_CGROUP,
    ADMIT_ALL,
};

/* Fixed before the programs load, so that the verifier drops the code that is not needed. */
struct settings {
    u64 pid_namespace; /* the inode of wick's */
    u64 cgroup;        /* its id */
    u32 admission;
    u32 first_pid; /* in that namespace, for ADMIT_AT_EXEC */
    u32 max_depth;
    u32 ring_size;
    bool follows_waits;
    bool only_frame_pointers;
    bool always_spills; /* even after a whole walk, so that the two can be compared */
};

enum wakeup {
    WAKE_NEVER,
    WAKE_WHEN_FILLING,
    WAKE_ON_SPILL,
};

/* Memory that both sides write. */
struct control {
    u64 lost_samples, lost_processes;
    u32 last_generation;
    u32 pid_level; /* how deeply wick's PID namespace is nested */
    u32 wakeup;    /* set by user space as it goes to sleep, and cleared by whoever wakes it */
    bool is_sampling, has_first;
    char kernel_name[512]; /* "NAME", "NAME [MODULE]" or, if there is none, the address */
};

/* A target, under its thread group id in the outermost PID namespace. */
struct target {
    u64 signal; /* the address of its signal_struct, which outlasts a reused id */
    u64 mm;     /* the address space in which its registers make sense */
    u64 exec_vm;
    u32 generation; /* changes whenever new code may have been mapped */
    u32 pid;        /* in wick's namespace */
    u64 moves;      /* how often mremap() may have replaced code, of which perf has no record */
};

struct thread_record {
    struct record_header header;
    u64 tid;
};

/* How the kernel's walk ended. */
enum outcome {
    OUTCOME_NO_USER_STACK,
    OUTCOME_ROOT,
    OUTCOME_TOO_DEEP,
    OUTCOME_STUCK,
    OUTCOME_32_BIT,
    OUTCOME_HASKELL, /* it found a root, but left the Haskell frames to user space */
};

/* Why a sample was taken. */
enum occasion {
    OCCASION_EVENT,
    OCCASION_PREEMPTED,
    OCCASION_BLOCKED,
    OCCASION_ENDED, /* the idle task's switch, or a thread's last, which is not sampled */
};

struct sample_record {
    struct record_header header;
    u32 pid, tid; /* in wick's namespace */
    u32 target;   /* the key of its struct target */
    u32 generation;
    u64 moves;
    u64 weight;
    char thread_name[16], process_name[16];
    u32 user_frames;
    u16 kernel_frames;
    u8 outcome, occasion;
    u64 frames[]; /* the kernel's and then the user's, innermost first */
};

/* A CPU's working memory. Room for the frames follows it. */
struct scratch {
    struct cached_rule {
        u64 frame; /* with FRAME_VETTED */
        u32 generation, epoch;
        struct rule rule;
    } cache[1 << RULE_CACHE_BITS];

    /* The part of the user's stack that was read last. A word starts below `window_limit`. */
    u8 window[STACK_WINDOW + WORD];
    u64 window_start, window_limit;
    u64 stack_top; /* where the stack that the walk started on ends, or 0 */

    struct rule_state state;
    u32 epoch;
    u32 occasion; /* of the switch that is under way */
    struct go_thread go_thread;
    u32 haskell_stacks;      /* how many the walk has passed */
    u64 saved_registers[21]; /* a struct pt_regs */
    struct copier copier;
    struct sample_record sample;
};
