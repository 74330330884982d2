/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Spilling: the registers and the stacks' pages go to user space, which walks them. */
#pragma once

#include "engines/bpf/runtimes.bpf.h"

/* The layout of glibc's ucontext_t, which points at the FPU state inside itself. */
enum {
    CONTEXT_SP = 160,
    CONTEXT_FPU_POINTER = 224,
    CONTEXT_FPU = 424,
};

/*
 * In a context switch, the caller's registers are in the new context, and its stack is elsewhere.
 */
ALWAYS_INLINE void copy_context(struct copier *copier, u64 context)
{
    u64 word = 0;
    read_word(nullptr, context + CONTEXT_FPU_POINTER, &word);
    if (word != context + CONTEXT_FPU)
        return;
    copy_memory(copier, context, context + CONTEXT_FPU);
    read_word(nullptr, context + CONTEXT_SP, &word);
    copy_stack(copier, word);
}

ALWAYS_INLINE void copy_registers(u64 *values, const struct pt_regs *from)
{
    values[REG_AX] = from->rax, values[REG_DX] = from->rdx, values[REG_CX] = from->rcx;
    values[REG_BX] = from->rbx, values[REG_SI] = from->rsi, values[REG_DI] = from->rdi;
    values[REG_BP] = from->rbp, values[REG_SP] = from->rsp, values[REG_PC] = from->rip;
    values[REG_8] = from->r8, values[REG_9] = from->r9, values[REG_10] = from->r10;
    values[REG_11] = from->r11, values[REG_12] = from->r12, values[REG_13] = from->r13;
    values[REG_14] = from->r14, values[REG_15] = from->r15;
}

/* The caller has set the record's header and values, and what a walk in the kernel has found. */
__noinline int spill(struct copier *copier)
{
    if (!copier)
        return 0;
    struct registers_record *record = &copier->record;
    const struct task_struct *task = bpf_get_current_task_btf();
    copier->copied = (struct span){};
    record->is_ring_full = false;
    record->header.type = RECORD_REGISTERS;
    record->first_sp = BPF_CORE_READ(task, mm, start_stack);
    record->thread_pointer = task->thread.fsbase;

    u64 sp = record->values[REG_SP], last_sp = record->last.sp,
        interrupted_sp = find_interrupted_sp(task, sp);
    if (!copy_go_stacks(copier, interrupted_sp)) {
        copy_stack(copier, sp);
        if (interrupted_sp)
            copy_stack(copier, interrupted_sp);
        /* Where the walk got further than the copy did, user space can take over from there. */
        if (last_sp && last_sp != sp &&
            (!interrupted_sp || last_sp - task->sas_ss_sp >= task->sas_ss_size))
            copy_stack(copier, last_sp);
    }
    copy_context(copier, record->values[REG_CONTEXT]);
    copy_haskell_stack(copier, record->values[REG_BP],
                       record->values[REG_15] | !record->values[REG_15]);
    for (int i = 0; i < HASKELL_STACKS_MAX && record->haskell_sps[i]; i++)
        if (record->haskell_sps[i] != copier->haskell_sp)
            copy_haskell_stack(copier, record->haskell_sps[i], 0);

    bpf_ringbuf_output(&ring, record, sizeof *record, BPF_RB_NO_WAKEUP);
    return 0;
}
