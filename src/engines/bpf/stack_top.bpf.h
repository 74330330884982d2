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
    u64 main_top = BPF_CORE_READ(task, mm, start_stack) + WORD;
    return nearer_top(sp, nearer_top(sp, 0, main_top), task->thread.fsbase);
}

/* The layout of struct rt_sigframe, which lies right below the 64-byte-aligned FPU state. */
enum {
    FPU_ALIGNMENT = 64,
    FPU_STATE_MAX = 16384,
    FPU_TO_SAVED_SP = -288,
    FPU_TO_OWN_ADDRESS = -224,
};

/* The frame holds the address of the FPU state, so that word knows where it is. */
static long find_signal_frame(u32 index, struct span *search)
{
    u64 fpu = search->start - (u64)index * FPU_ALIGNMENT, word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)(fpu + FPU_TO_OWN_ADDRESS));
    if (word != fpu)
        return LOOP_GO_ON;
    bpf_probe_read_user(&search->end, sizeof search->end, (void *)(fpu + FPU_TO_SAVED_SP));
    return LOOP_STOP;
}

/* For a thread on its alternate signal stack, the stack pointer that it came from; else 0. */
ALWAYS_INLINE u64 find_interrupted_sp(const struct task_struct *task, u64 sp)
{
    if (sp - task->sas_ss_sp >= task->sas_ss_size)
        return 0;
    struct span search = {(task->sas_ss_sp + task->sas_ss_size) & -(u64)FPU_ALIGNMENT, 0};
    bpf_loop(FPU_STATE_MAX / FPU_ALIGNMENT, find_signal_frame, &search, 0);
    return search.end;
}
