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
    __uint(max_entries, 32768);
    __type(key, u32);
    __type(value, struct target);
} targets SEC(".maps");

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
