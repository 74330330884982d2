/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The records of a spill, which the sampler and the probes both send. */
#pragma once

#include "unwind/rule.h"

enum {
    STACK_PAGE = 4096,
    HASKELL_STACKS_MAX = 4, /* also a power of two */
};

/*
 * A spill is its page records, then a registers record, then a sample or a hit, all from one CPU.
 */
enum record_type {
    RECORD_SAMPLE,
    RECORD_HIT,
    RECORD_PAGE,
    RECORD_REGISTERS,
    RECORD_WAKE,   /* a thread_record: it can run again */
    RECORD_RESUME, /* a thread_record: it is back on a CPU */
};

struct record_header {
    u16 type, cpu;
    u32 losses; /* the count of lost samples so far, which shows where in the stream they were */
    u64 time;
};

struct page_record {
    struct record_header header;
    u64 address;
    u8 bytes[STACK_PAGE];
};

struct registers_record {
    struct record_header header;
    u64 values[REG_COUNT];
    u64 first_sp, thread_pointer;
    struct rule_state last;              /* at the last frame that the kernel's walk found */
    u64 haskell_sps[HASKELL_STACKS_MAX]; /* that it passed; then zeros */
    bool is_ring_full;                   /* so some pages were left out */
};

/* The working memory of a spill, for which the stack of a BPF program is too small. */
struct copier {
    struct registers_record record;
    struct span copied;
    u64 g[8];       /* the start of one of Go's */
    u64 haskell_sp; /* of the last such stack that was found */
    u32 pages_left;
};
