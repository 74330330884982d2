/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Sends a thread's stacks to user space, through the includer's `ring`. Pages go one record each,
 * so that those never touched cost no room.
 */
#pragma once

#include "engines/bpf/records.h"
#include "engines/bpf/stack_top.bpf.h"

enum {
    /* The cap on one part of a copy, in pages that are present: 2 MiB. */
    SPILL_PAGES = 512,
    /*
     * How much is taken of a stack with no known end, such as a coroutine's: within its mapping, or
     * blindly.
     */
    MAPPED_STACK = 1 << 20,
    UNKNOWN_STACK = 256 << 10,
};

struct copy {
    struct copier *copier;
    u64 start;
};

static long copy_page(u32 index, struct copy *copy)
{
    struct copier *copier = copy->copier;
    u64 address = copy->start + (u64)index * STACK_PAGE, probe = 0;
    if (!copier->pages_left)
        return LOOP_STOP;
    if (bpf_probe_read_user(&probe, sizeof probe, (void *)address))
        return LOOP_GO_ON;

    /*
     * The last quarter of the ring is kept for the records that the pages are for, which matter
     * more.
     */
    bool has_room = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 4ULL * 3;
    struct page_record *page = has_room ? bpf_ringbuf_reserve(&ring, sizeof *page, 0) : nullptr;
    if (!page) {
        copier->record.is_ring_full = true;
        return LOOP_STOP;
    }
    page->header = copier->record.header;
    page->header.type = RECORD_PAGE;
    page->address = address;
    if (bpf_probe_read_user(page->bytes, STACK_PAGE, (void *)address))
        bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
    copier->pages_left--;
    copier->copied.end = address + STACK_PAGE;
    return LOOP_GO_ON;
}

/* Sends the pages from `start` up to `end`, but for what the part before has sent. */
__noinline int copy_memory(struct copier *copier, u64 start, u64 end)
{
    if (!copier)
        return 0;
    start &= -(u64)STACK_PAGE;
    if (span_has(copier->copied, start))
        start = copier->copied.end;
    else
        copier->copied = (struct span){start, start};
    struct copy copy = {copier, start};
    copier->pages_left = SPILL_PAGES;
    if (start < end)
        bpf_loop((u32)((end - start + STACK_PAGE - 1) / STACK_PAGE), copy_page, &copy, 0);
    return 0;
}

static long note_end([[maybe_unused]] struct task_struct *task,
                     const struct vm_area_struct *mapping, u64 *end)
{
    *end = mapping->vm_end;
    return 0;
}

/*
 * Only the mapping bounds any other stack. Asking for it is dear, and fails beside a busy mmap().
 */
__noinline int copy_stack(struct copier *copier, u64 sp)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u64 top = find_stack_top(task, sp), mapping_end = 0;
    if (!top || (top - sp > UNKNOWN_STACK && top == task->thread.fsbase))
        bpf_find_vma(task, sp, note_end, &mapping_end, 0);
    if (!top)
        top = sp + (mapping_end ? MAPPED_STACK : UNKNOWN_STACK);
    return copy_memory(copier, sp - RED_ZONE, mapping_end && mapping_end < top ? mapping_end : top);
}

/*
 * For an address that is only a guess. A read that faults costs a microsecond, and most wrong
 * guesses are small numbers. As the helper does, it leaves zeros where it fails.
 */
ALWAYS_INLINE bool read_guess(void *buffer, const u32 size, u64 address)
{
    enum {
        LOWEST_MAPPING = 64 << 10
    };
    const u64 refused_at_once = 1ULL << 63; /* and without a branch for the verifier to follow */
    address |= (address - LOWEST_MAPPING) & refused_at_once;
    return bpf_probe_read_user(buffer, size, (void *)address) == 0;
}

ALWAYS_INLINE bool read_word(void *, u64 address, u64 *value)
{
    return read_guess(value, sizeof *value, address);
}
