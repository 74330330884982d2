/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The probes' state. A uprobe's program can be preempted, so what must be exact is not by CPU. */
#pragma once

#include "engines/bpf/pids.bpf.h"
#include "probe/bpf/protocol.h"

const volatile struct trace_settings settings = {};
struct trace_control control = {};

#define HASH_MAP(name, key_type, value_type, size) \
    struct {                                       \
        __uint(type, BPF_MAP_TYPE_HASH);           \
        __uint(map_flags, BPF_F_NO_PREALLOC);      \
        __uint(max_entries, size);                 \
        __type(key, key_type);                     \
        __type(value, value_type);                 \
    } name SEC(".maps")

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(struct site_rule));
} sites SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

#define FOR_EACH_CPU(name, value_type)           \
    struct {                                     \
        __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY); \
        __uint(max_entries, 1);                  \
        __type(key, u32);                        \
        __type(value, value_type);               \
    } name SEC(".maps")

/* In bytes or in hits. */
struct meter {
    u64 total, last_sample, next_sample;
};

FOR_EACH_CPU(meters, struct meter);
/* A spill that another overtakes is lost, and its stack is marked as cut. */
FOR_EACH_CPU(copiers, struct copier);

/* A place on a thread's stack, or anything else that is kept for each thread. */
struct slot {
    u64 thread, place;
};

/*
 * Both by ids in wick's namespace: the processes that it follows, and the threads that wait for it.
 */
HASH_MAP(followed, u32, bool, 16384);
HASH_MAP(summons, u32, bool, 4096);
/* The calls that have just jumped back to their entries, each with a digest of its registers. */
HASH_MAP(loops, struct slot, u64, 4096);

ALWAYS_INLINE u32 id_in_namespace(bool of_process)
{
    if (!settings.pid_namespace)
        return (u32)(bpf_get_current_pid_tgid() >> (of_process ? 32 : 0));
    const struct task_struct *task = bpf_get_current_task_btf();
    return (u32)find_id((u64)(of_process ? task->group_leader : task)->thread_pid,
                        settings.pid_namespace, nullptr);
}
