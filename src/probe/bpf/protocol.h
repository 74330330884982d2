/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the probes' BPF programs and their user-space half agree on. */
#pragma once

#include "engines/bpf/records.h"
#include "isa/jump.h"

enum {
    ARGUMENTS = 6,
    RESULT = 1 << ARGUMENTS, /* in a set of values */
    STRING_MAX = 64,         /* with its end */

    CALLS_MAX = 1 << 18, /* that are open at once, for --stats */
    /* A histogram has this many buckets for each power of two. */
    BUCKET_BITS = 4,
};

struct trace_settings {
    u64 pid_namespace;          /* the inode of wick's; 0 if that is the outermost */
    u64 min_duration;           /* of a call that is timed */
    u32 period, longest_period; /* of samples, in bytes or hits: it grows with their total */
    u32 max_depth, ring_size;
    bool streams, times;
    bool has_arguments, has_stacks;
};

/* What a site is for, and which of those things a hit has been. */
enum role {
    ROLE_ENTRY = 1,
    ROLE_PASS = 2, /* an offset's probe, which fires each time */
    ROLE_RETURN = 4,
    ROLE_LOOP = 8,        /* a jump that may lead back to the entry */
    ROLE_UNWINDER = 16,   /* the start of a throw or a longjmp */
    ROLE_RESOLVER = 32,   /* a return of an IFUNC's resolver */
    ROLE_ALLOCATION = 64, /* a failed check of GHC's heap, whose limit is at r13 + `parameter` */
    /* A call that takes its second argument's words, up to `parameter` if that is not 0. */
    ROLE_LARGE_ALLOCATION = 128,
    ROLE_OCCURRENCE = 256,
    ROLES_COUNTED = 3, /* the first few */
};

/* Of the calls of a function that have returned. */
struct call_totals {
    u64 calls;
    u64 total, self; /* recursion counts once in the first */
    u64 longest;
};

/*
 * A site's number is its uprobe's cookie. User space writes the first part, and the kernel the
 * rest.
 */
struct site_rule {
    u32 function; /* the number of the site of its entry */
    u16 roles;
    u8 entry_condition, exit_condition;
    u8 strings;     /* a bit for each argument that may be a string, and then one for the result */
    bool has_loops; /* of an entry: so that a hit may be no call */
    bool is_indirect, is_go;
    s32 depth;     /* of an entry: how far the stack pointer has fallen since the call */
    s32 parameter; /* of a sampled role */
    struct jump jump;
    /*
     * From the site: the entry, and the function's parts, for telling where an indirect jump goes.
     */
    s32 entry;
    struct {
        s32 start, end;
    } parts[2];

    u64 counts[ROLES_COUNTED];
    union {
        struct call_totals totals; /* at an entry */
        s64 resolved;              /* at a resolver: from the site to the implementation */
    };
};

struct bucket_key {
    u32 function, bucket;
};

/* A bucket spans a sixteenth of a power of two. The first sixteen have one value each. */
ALWAYS_INLINE u32 bucket_of(u64 duration)
{
    u32 shift = 0;
    for (u32 step = 32; step; step /= 2)
        shift += duration >> (shift + step) >> BUCKET_BITS ? step : 0;
    return (shift << BUCKET_BITS) + (u32)(duration >> shift);
}

ALWAYS_INLINE u64 bucket_start(u32 bucket)
{
    u32 shift = bucket >> BUCKET_BITS ? (bucket >> BUCKET_BITS) - 1 : 0;
    return (u64)(bucket - (shift << BUCKET_BITS)) << shift;
}

/* With stacks, a spill comes first. */
struct hit_record {
    struct record_header header;
    /*
     * The stack pointer, or what stands for it on a stack that can move. For an allocation, the
     * code of the closure in rbx.
     */
    u64 place;
    u64 goroutine; /* or 0 */
    u64 weight;    /* of a sample */
    u32 site, pid, tid;
    u16 roles;
    u16 has_string; /* a bit for each that could be read */
    char thread_name[16], process_name[16];
    /* With arguments: those, and then the two words of the result. */
    u64 values[ARGUMENTS + 2];
    char strings[ARGUMENTS + 1][STRING_MAX];
};

struct trace_control {
    u64 lost_hits;
    /* What full maps have cost. */
    u64 untimed_calls, evicted_calls;
    u64 unsorted_calls;  /* are in the totals, but in no histogram */
    u64 forgotten_loops; /* each may have been taken for a call */
    u64 missed_summons;
    u32 pauses; /* so far. No return is paired with an entry from before one */
    bool is_on;
};
