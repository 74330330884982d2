/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sending a hit to user space, with its registers, strings and stack where those are wanted. */
#pragma once

#include "engines/bpf/stack_top.bpf.h"
#include "probe/bpf/state.bpf.h"

enum {
    PAGE = 4096,
    WAKING_BACKLOG = 1 << 20,
    /* A reservation's size is fixed, so there are three. */
    SMALL_STACK = 16 << 10,
    MEDIUM_STACK = 128 << 10,
    LARGE_STACK = 2 << 20,
};

struct copying {
    struct hit_record *record;
    struct span pieces[2];
};

ALWAYS_INLINE u64 address_in(const struct span *pieces, u64 offset)
{
    u64 first_size = pieces[0].end - pieces[0].start;
    return offset < first_size ? pieces[0].start + offset : pieces[1].start + offset - first_size;
}

/* A page that was never touched cannot be read, and becomes zeros. */
#define COPY_PAGE(size)                                                       \
    static long copy_page_of_##size(u32 index, struct copying *copying)       \
    {                                                                         \
        u64 offset = (u64)index * PAGE;                                       \
        void *from = (void *)address_in(copying->pieces, offset);             \
        barrier_var(offset);                                                  \
        if (offset <= (size)-PAGE)                                            \
            bpf_probe_read_user(copying->record->stack + offset, PAGE, from); \
        return LOOP_GO_ON;                                                    \
    }
COPY_PAGE(SMALL_STACK)
COPY_PAGE(MEDIUM_STACK)
COPY_PAGE(LARGE_STACK)

ALWAYS_INLINE void copy_registers(u64 *values, const struct pt_regs *from)
{
    values[REG_AX] = from->rax, values[REG_DX] = from->rdx, values[REG_CX] = from->rcx;
    values[REG_BX] = from->rbx, values[REG_SI] = from->rsi, values[REG_DI] = from->rdi;
    values[REG_BP] = from->rbp, values[REG_SP] = from->rsp, values[REG_PC] = from->rip;
    values[REG_8] = from->r8, values[REG_9] = from->r9, values[REG_10] = from->r10;
    values[REG_11] = from->r11, values[REG_12] = from->r12, values[REG_13] = from->r13;
    values[REG_14] = from->r14, values[REG_15] = from->r15;
}

/* A literal's page may not have been read yet. Only this fetches it, and it may sleep for that. */
ALWAYS_INLINE bool copy_string(char *string, u64 address)
{
    for (u32 ahead = 0; ahead <= STRING_MAX; ahead += STRING_MAX) {
        if (bpf_probe_read_user_str(string, STRING_MAX, (void *)address) >= 0)
            return true;
        if (bpf_copy_from_user(&(char){0}, 1, (void *)(address + ahead)))
            return false;
    }
    return bpf_probe_read_user_str(string, STRING_MAX, (void *)address) >= 0;
}

ALWAYS_INLINE void copy_strings(struct hit_record *record, u32 wanted)
{
    const u64 *values = record->registers;
    const u64 pointers[] = {values[REG_DI], values[REG_SI], values[REG_DX], values[REG_CX],
                            values[REG_8],  values[REG_9],  values[REG_AX]};
    record->has_string = 0;
#pragma unroll
    for (int i = 0; i <= ARGUMENTS; i++)
        if (wanted >> i & 1 && pointers[i] >= PAGE)
            record->has_string |= copy_string(record->strings[i], pointers[i]) << i;
}

ALWAYS_INLINE struct span pages_above(const struct task_struct *task, u64 sp, u64 room)
{
    u64 start = (sp - RED_ZONE) & -(u64)PAGE, top = find_stack_top(task, sp);
    u64 size = !sp ? 0 : top ? (top + PAGE - start) & -(u64)PAGE : MEDIUM_STACK;
    return (struct span){start, start + (size < room ? size : room)};
}

ALWAYS_INLINE struct hit_record *reserve_with_stack(u64 sp)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct copying copying = {.pieces[0] = pages_above(task, sp, LARGE_STACK)};
    u64 size = copying.pieces[0].end - copying.pieces[0].start;
    copying.pieces[1] = pages_above(task, find_interrupted_sp(task, sp), LARGE_STACK - size);
    size += copying.pieces[1].end - copying.pieces[1].start;
    struct hit_record *record = NULL;
#define RESERVE(limit)                                                           \
    if ((record = bpf_ringbuf_reserve(&hits, sizeof *record + (limit), 0))) {    \
        __builtin_memcpy(record->pieces, copying.pieces, sizeof copying.pieces); \
        copying.record = record;                                                 \
        bpf_loop((u32)(size / PAGE), copy_page_of_##limit, &copying, 0);         \
    }
    if (size <= SMALL_STACK) {
        RESERVE(SMALL_STACK)
    } else if (size <= MEDIUM_STACK) {
        RESERVE(MEDIUM_STACK)
    } else {
        RESERVE(LARGE_STACK)
    }
    return record;
}

ALWAYS_INLINE void send_hit(const struct pt_regs *registers, u32 site, const struct site_rule *rule,
                            u32 roles)
{
    u64 time = bpf_ktime_get_ns();
    bool has_stack = settings.has_stacks && (roles & ~ROLE_UNWINDER),
         is_long = settings.has_arguments || settings.has_stacks;
    struct hit_record *record = NULL;
    if (has_stack)
        record = reserve_with_stack(registers->rsp);
    else if (is_long)
        record = bpf_ringbuf_reserve(&hits, sizeof *record, 0);
    else
        record = bpf_ringbuf_reserve(&hits, offsetof(struct hit_record, registers), 0);
    if (!record) {
        __sync_fetch_and_add(&control.lost_hits, 1);
        return;
    }
    record->time = time;
    record->sp = registers->rsp + rule->depth;
    record->site = site;
    record->pid = id_in_namespace(true);
    record->tid = id_in_namespace(false);
    record->losses = (u32)control.lost_hits;
    record->roles = (u16)roles;

    bpf_get_current_comm(record->thread_name, sizeof record->thread_name);
    if (is_long)
        copy_registers(record->registers, registers);
    if (settings.has_arguments)
        copy_strings(record, rule->strings & ((roles & ROLE_ENTRY ? RESULT - 1 : 0) |
                                              (roles & ROLE_RETURN ? RESULT : 0)));
    /* Waking user space costs more than a hit does, so most wait for its next round. */
    bpf_ringbuf_submit(record, bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA) > WAKING_BACKLOG
                                   ? BPF_RB_FORCE_WAKEUP
                                   : BPF_RB_NO_WAKEUP);
}
