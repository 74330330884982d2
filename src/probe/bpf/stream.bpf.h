/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sending a hit to user space, with its registers, strings and stack where those are wanted. */
#pragma once

#include "engines/bpf/stack_top.bpf.h"
#include "probe/bpf/state.bpf.h"

enum {
    PAGE = 4096,
    WAKING_BACKLOG = 1 << 20,
    /* The verifier must know a reservation's size, so there are three. */
    SMALL_STACK = 16 << 10,
    MEDIUM_STACK = 128 << 10,
    LARGE_STACK = 2 << 20,
};

struct copying {
    u8 *to;
    u64 size, room;
    struct span pieces[2];
};

/* A page that was never touched cannot be read, and becomes zeros. */
static long copy_page(u32 index, struct copying *copying)
{
    const struct span *pieces = copying->pieces;
    u64 offset = (u64)index * PAGE, first_size = pieces[0].end - pieces[0].start;
    u64 from =
        offset < first_size ? pieces[0].start + offset : pieces[1].start + offset - first_size;
    barrier_var(offset);
    if (offset <= copying->room - PAGE)
        bpf_probe_read_user(copying->to + offset, PAGE, (void *)from);
    return LOOP_GO_ON;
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

ALWAYS_INLINE void measure_stack(struct copying *copying, u64 sp)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    copying->pieces[0] = pages_above(task, sp, LARGE_STACK);
    u64 size = copying->pieces[0].end - copying->pieces[0].start;
    copying->pieces[1] = pages_above(task, find_interrupted_sp(task, sp), LARGE_STACK - size);
    copying->size = size += copying->pieces[1].end - copying->pieces[1].start;
    copying->room = size <= SMALL_STACK    ? SMALL_STACK
                    : size <= MEDIUM_STACK ? MEDIUM_STACK
                                           : LARGE_STACK;
}

ALWAYS_INLINE void send_hit(const struct pt_regs *registers, u32 site, const struct site_rule *rule,
                            u32 roles)
{
    u64 time = bpf_ktime_get_ns();
    bool has_stack = settings.has_stacks && (roles & ~ROLE_UNWINDER),
         is_long = settings.has_arguments || settings.has_stacks;
    struct copying copying = {0};
    if (has_stack)
        measure_stack(&copying, registers->rsp);
    struct hit_record *record = bpf_ringbuf_reserve(
        &hits, is_long ? sizeof *record + copying.room : offsetof(struct hit_record, registers), 0);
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
    if (settings.has_stacks && copying.room) {
        __builtin_memcpy(record->pieces, copying.pieces, sizeof copying.pieces);
        copying.to = record->stack;
        bpf_loop((u32)(copying.size / PAGE), copy_page, &copying, 0);
    }
    if (settings.has_arguments)
        copy_strings(record, rule->strings & ((roles & ROLE_ENTRY ? RESULT - 1 : 0) |
                                              (roles & ROLE_RETURN ? RESULT : 0)));
    /* Waking user space costs more than a hit does, so most wait for its next round. */
    bpf_ringbuf_submit(record, bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA) > WAKING_BACKLOG
                                   ? BPF_RB_FORCE_WAKEUP
                                   : BPF_RB_NO_WAKEUP);
}
