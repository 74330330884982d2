/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The members of the kernel's structures that wick reads. libbpf finds their offsets at load time.
 * A task's pointers are read by BPF_CORE_READ: for each one that is read directly, some verifiers
 * search all of the kernel's types several times, which takes milliseconds.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

#include "base/types.h"

#define RELOCATED __attribute__((preserve_access_index))

enum {
    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_USER_WORKER = 0x4000,
    PF_KTHREAD = 0x200000,
    TASK_DEAD = 0x80,
};

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct mm_struct {
    unsigned long exec_vm, start_stack;
} RELOCATED;

struct vm_area_struct {
    unsigned long vm_end;
} RELOCATED;

struct kernfs_node {
    u64 id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
} RELOCATED;

/* It starts with `self`. */
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
} RELOCATED;

struct css_set {
    struct cgroup *dfl_cgrp;
} RELOCATED;

struct thread_struct {
    unsigned long fsbase;
} RELOCATED;

typedef struct {
    unsigned long sig[1];
} RELOCATED sigset_t___wick;

struct task_struct {
    unsigned int flags, ptrace;
    sigset_t___wick blocked;
    unsigned int __state; /* NOLINT(*reserved-identifier) */
    struct css_set *cgroups;
    int pid, tgid;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    char comm[16];
    unsigned long sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
} RELOCATED;

/* What a callback of bpf_loop() returns. Older kernels refuse one with an unnamed parameter. */
enum {
    LOOP_GO_ON,
    LOOP_STOP
};
