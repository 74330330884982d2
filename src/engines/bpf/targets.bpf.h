/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which processes are targets, and when their code changes. These hooks run for every process on
 * the machine, and drop all others first thing.
 */
#pragma once

#include <asm/unistd_64.h>
#include <linux/errno.h>
#include <linux/mman.h>

#include "engines/bpf/maps.bpf.h"
#include "engines/bpf/pids.bpf.h"

ALWAYS_INLINE struct target *target_of(const struct task_struct *task)
{
    u32 key = (u32)task->tgid;
    struct target *target = bpf_map_lookup_elem(&targets, &key);
    return target && target->signal == (u64)BPF_CORE_READ(task, signal) ? target : nullptr;
}

/* A thread's id in wick's namespace; 0 for the last moments of one that has given it up. */
ALWAYS_INLINE u32 visible_id(const struct task_struct *task)
{
    if (!control.pid_level)
        return (u32)task->pid;
    const struct upid *id = id_at_level(BPF_CORE_READ(task, thread_pid), control.pid_level);
    return (u32)BPF_CORE_READ(id, nr);
}

/* A main thread's is its process's, which is known to the end. */
ALWAYS_INLINE u32 thread_id(const struct task_struct *task, const struct target *target)
{
    return task->pid == task->tgid ? target->pid : visible_id(task);
}

/* A generation is never used twice, not even by two processes. */
ALWAYS_INLINE u32 next_generation(void)
{
    return __sync_fetch_and_add(&control.last_generation, 1) + 1;
}

ALWAYS_INLINE void add_target(const struct task_struct *task, u32 pid, u64 moves, u64 flags)
{
    u32 key = (u32)task->tgid;
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    u64 signal = (u64)BPF_CORE_READ(task, signal), exec_vm = BPF_CORE_READ(mm, exec_vm);
    struct target target = {signal, (u64)mm, exec_vm, next_generation(), pid, moves};
    int failure = (int)bpf_map_update_elem(&targets, &key, &target, flags);
    if (failure == -E2BIG || failure == -ENOMEM)
        __sync_fetch_and_add(&control.lost_processes, 1);
}

ALWAYS_INLINE int pid_of(const struct task_struct *task)
{
    return find_id((u64)BPF_CORE_READ(task, group_leader, thread_pid), settings.pid_namespace,
                   &control.pid_level);
}

__noinline int is_within_cgroup(u64 address)
{
    enum {
        DEPTH_MAX = 64
    };
    const struct cgroup *group = (void *)address;
    for (int i = 0; group && i < DEPTH_MAX; i++, group = (void *)BPF_CORE_READ(group, self.parent))
        if (BPF_CORE_READ(group, kn, id) == settings.cgroup)
            return true;
    return false;
}

/* The task's target, if it is to be sampled now. One that was running before wick is added here. */
ALWAYS_INLINE struct target *admit(const struct task_struct *task)
{
    if (settings.admission == ADMIT_IN_CGROUP &&
        !is_within_cgroup((u64)BPF_CORE_READ(task, cgroups, dfl_cgrp)))
        return nullptr;
    struct target *target = target_of(task);
    if (target || settings.admission == ADMIT_AT_EXEC)
        return target;
    int pid = pid_of(task);
    if (pid < 0 || (settings.admission == ADMIT_LISTED && !bpf_map_lookup_elem(&listed, &pid)))
        return nullptr;
    add_target(task, (u32)pid, 0, BPF_NOEXIST);
    return target_of(task);
}

SEC("tp_btf/sched_process_exec")
int wick_exec(const u64 *arguments)
{
    const struct task_struct *task = (void *)arguments[0];
    struct target *target = target_of(task);
    if (target) {
        target->generation = next_generation();
        target->exec_vm = BPF_CORE_READ(task, mm, exec_vm);
        target->mm = (u64)BPF_CORE_READ(task, mm);
        target->moves = 0;
    } else if (settings.admission == ADMIT_AT_EXEC && !control.has_first &&
               pid_of(task) == (int)settings.first_pid) {
        control.has_first = true;
        add_target(task, settings.first_pid, 0, BPF_ANY);
    }
    return 0;
}

SEC("tp_btf/sched_process_fork")
int wick_fork(const u64 *arguments)
{
    const struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    const struct target *target = admit(parent);
    if (target && child->tgid != parent->tgid)
        add_target(child, visible_id(child), target->moves, BPF_ANY);
    return 0;
}

/* The exit hook would be too early: much of a short process's time goes to its teardown. */
SEC("tp_btf/sched_process_free")
int wick_free(const u64 *arguments)
{
    const struct task_struct *task = (void *)arguments[0];
    u32 key = (u32)task->tgid;
    const struct target *target = target_of(task);
    if (!target || task->pid != task->tgid)
        return 0;
    if (settings.admission == ADMIT_LISTED)
        bpf_map_delete_elem(&listed, &target->pid);
    bpf_map_delete_elem(&targets, &key);
    return 0;
}

/* Code can be replaced by code of the same size, which leaves exec_vm as it was. */
ALWAYS_INLINE bool may_be_mapping_code(struct task_struct *task, struct target *target)
{
    const struct pt_regs *registers = (void *)bpf_task_pt_regs(task);
    switch (registers->orig_rax) {
    case __NR_mmap:
    case __NR_mprotect:
    case __NR_pkey_mprotect:
        return registers->rdx & PROT_EXEC;
    case __NR_mremap:
        target->moves += !!(registers->r10 & MREMAP_FIXED);
        return registers->r10 & MREMAP_FIXED;
    default:
        return false;
    }
}

/* It runs before the lock is given up, and so before any thread can run what was mapped. */
SEC("tp_btf/mmap_lock_released")
int wick_mmap(const u64 *arguments)
{
    const struct mm_struct *mm = (void *)arguments[0];
    struct task_struct *task = bpf_get_current_task_btf();
    /* Every process gets here before it ends, so none stays listed once its id is free. */
    struct target *target = settings.admission == ADMIT_LISTED ? admit(task) : target_of(task);
    if (!target || target->mm != (u64)mm)
        return 0;
    u64 exec_vm = mm->exec_vm;
    if (may_be_mapping_code(task, target) || exec_vm != target->exec_vm) {
        target->generation = next_generation();
        target->exec_vm = exec_vm;
    }
    return 0;
}
