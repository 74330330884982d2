/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "engines/bpf/kernel.bpf.h"
#include "isa/registers.h"

enum {
    /* How far above the stack pointer a stack's known end is believed. */
    KNOWN_STACK_MAX = 8 << 20,
};

ALWAYS_INLINE u64 nearer_top(u64 sp, u64 top, u64 candidate)
{
    return candidate - sp < (top ? top - sp : KNOWN_STACK_MAX) ? candidate : top;
}

/*
 * Where the stack that `sp` points into ends, or 0. glibc puts a thread's TLS just above its stack.
 */
ALWAYS_INLINE u64 find_stack_top(const struct task_struct *task, u64 sp)
{
    if (sp - task->sas_ss_sp < task->sas_ss_size)
        return task->sas_ss_sp + task->sas_ss_size;
    return nearer_top(sp, nearer_top(sp, 0, task->mm->start_stack + WORD), task->thread.fsbase);
}
