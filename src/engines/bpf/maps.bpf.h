/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The state that the BPF programs share. Sizes that depend on options are set before loading. */
#pragma once

#include "engines/bpf/kernel.bpf.h"
#include "engines/bpf/protocol.h"
#include "unwind/table.h"

const volatile struct settings settings = {};
struct control control = {};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, struct target);
} targets SEC(".maps");

/* For ADMIT_LISTED: the processes, by their ids in wick's namespace. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, bool);
} listed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct rule_table));
} rule_table SEC(".maps");

/* Indexed by CPU. A per-CPU array's values are too small. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

ALWAYS_INLINE struct rule_table *shared_table(void)
{
    u32 zero = 0;
    return bpf_map_lookup_elem(&rule_table, &zero);
}

ALWAYS_INLINE struct scratch *own_scratch(void)
{
    u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&scratches, &cpu);
}

ALWAYS_INLINE struct record_header header_now(enum record_type type)
{
    return (struct record_header){type, (u16)bpf_get_smp_processor_id(), (u32)control.lost_samples,
                                  bpf_ktime_get_ns()};
}

/* Waking user space costs more than a sample does, so most records wait for its next round. */
ALWAYS_INLINE u64 wakeup_flag(bool has_spilled)
{
    u32 wanted = control.wakeup;
    if (wanted == WAKE_NEVER ||
        (!(has_spilled && wanted == WAKE_ON_SPILL) &&
         bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 8))
        return BPF_RB_NO_WAKEUP;
    control.wakeup = WAKE_NEVER;
    return BPF_RB_FORCE_WAKEUP;
}
