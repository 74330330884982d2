/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Spilling: when the walk is stuck, the registers and the stack's pages go to user space, which
 * walks the sample afresh. Pages go one record each, so that those never touched cost no room.
 */
#pragma once

#include "engines/bpf/stack_top.bpf.h"
#include "engines/bpf/walk.bpf.h"

enum {
    /* The cap on one part of a spill, in pages that are present: 2 MiB. */
    SPILL_PAGES = 512,
    /* How much is taken of a stack with no known end, such as a coroutine's, within its mapping or
     * blindly. */
    MAPPED_STACK = 1 << 20,
    UNKNOWN_STACK = 256 << 10,
};

struct copy {
    struct scratch *scratch;
    u64 start;
};

static long copy_page(u32 index, struct copy *copy)
{
    struct scratch *scratch = copy->scratch;
    u64 address = copy->start + (u64)index * STACK_PAGE, probe = 0;
    if (!scratch->pages_left)
        return LOOP_STOP;
    if (bpf_probe_read_user(&probe, sizeof probe, (void *)address))
        return LOOP_GO_ON;

    /* The last quarter of the ring is kept for sample records, which matter more. */
    bool has_room = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 4ULL * 3;
    struct page_record *page = has_room ? bpf_ringbuf_reserve(&ring, sizeof *page, 0) : NULL;
    if (!page) {
        scratch->registers.is_ring_full = true;
        return LOOP_STOP;
    }
    page->header = scratch->sample.header;
    page->header.type = RECORD_PAGE;
    page->address = address;
    if (bpf_probe_read_user(page->bytes, STACK_PAGE, (void *)address))
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    scratch->pages_left--;
    scratch->copied.end = address + STACK_PAGE;
    return LOOP_GO_ON;
}

/* Sends the pages from `start` up to `end`, but for what the part before has sent. */
__noinline int copy_memory(struct scratch *scratch, u64 start, u64 end)
{
    if (!scratch)
        return 0;
    start &= -(u64)STACK_PAGE;
    if (span_has(scratch->copied, start))
        start = scratch->copied.end;
    else
        scratch->copied = (struct span){start, start};
    struct copy copy = {scratch, start};
    scratch->pages_left = SPILL_PAGES;
    if (start < end)
        bpf_loop((u32)((end - start + STACK_PAGE - 1) / STACK_PAGE), copy_page, &copy, 0);
    return 0;
}

static long note_end(struct task_struct *task, const struct vm_area_struct *mapping, u64 *end)
{
    (void)task;
    *end = mapping->vm_end;
    return 0;
}

/*
 * Only the mapping bounds any other stack. Asking for it is dear, and fails beside a busy mmap().
 */
__noinline int copy_stack(struct scratch *scratch, u64 sp)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u64 top = find_stack_top(task, sp), mapping_end = 0;
    if (!top || (top - sp > UNKNOWN_STACK && top == task->thread.fsbase))
        bpf_find_vma(task, sp, note_end, &mapping_end, 0);
    if (!top)
        top = sp + (mapping_end ? MAPPED_STACK : UNKNOWN_STACK);
    return copy_memory(scratch, sp - RED_ZONE,
                       mapping_end && mapping_end < top ? mapping_end : top);
}

/* The layout of glibc's ucontext_t, which points at the FPU state inside itself. */
enum {
    CONTEXT_SP = 160,
    CONTEXT_FPU_POINTER = 224,
    CONTEXT_FPU = 424,
};

/*
 * In a context switch, the caller's registers are in the new context, and its stack is elsewhere.
 */
ALWAYS_INLINE void copy_context(struct scratch *scratch, u64 context)
{
    u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)(context + CONTEXT_FPU_POINTER));
    if (word != context + CONTEXT_FPU)
        return;
    copy_memory(scratch, context, context + CONTEXT_FPU);
    bpf_probe_read_user(&word, sizeof word, (void *)(context + CONTEXT_SP));
    copy_stack(scratch, word);
}

__noinline int spill(struct scratch *scratch)
{
    if (!scratch)
        return 0;
    const struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *from = (const struct pt_regs *)scratch->saved_registers;
    struct registers_record *record = &scratch->registers;
    *record = (struct registers_record){
        .header = scratch->sample.header,
        .values = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp,
                   from->rsp, from->r8, from->r9, from->r10, from->r11, from->r12, from->r13,
                   from->r14, from->r15, from->rip},
        .first_sp = task->mm->start_stack,
        .last = scratch->state,
    };
    record->header.type = RECORD_REGISTERS;

    scratch->copied = (struct span){0};
    copy_stack(scratch, from->rsp);
    u64 interrupted_sp = find_interrupted_sp(task, from->rsp);
    if (interrupted_sp)
        copy_stack(scratch, interrupted_sp);
    /* Where the walk got further than the copy did, user space can take over from there. */
    u64 last_sp = scratch->state.sp;
    if (last_sp != from->rsp && (!interrupted_sp || last_sp - task->sas_ss_sp >= task->sas_ss_size))
        copy_stack(scratch, last_sp);
    copy_context(scratch, record->values[REG_CONTEXT]);
    bpf_ringbuf_output(&ring, record, sizeof *record, BPF_RB_NO_WAKEUP);
    return 0;
}
