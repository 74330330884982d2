/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sending a hit to user space, with its registers, strings and stack where those are wanted. */
#pragma once

#include "probe/bpf/state.bpf.h"
/* This needs the ring and the settings. */
#include "engines/bpf/spill.bpf.h"

enum {
    WAKING_BACKLOG = 1 << 20
};

/* A literal's page may not have been read yet. Only this fetches it, and it may sleep for that. */
ALWAYS_INLINE bool copy_string(char *string, u64 address)
{
    for (u32 ahead = 0; ahead <= STRING_MAX; ahead += STRING_MAX) {
        if (bpf_probe_read_user_str(string, STRING_MAX, (void *)address) >= 0)
            return true;
        if (bpf_copy_from_user(&(char){}, 1, (void *)(address + ahead)))
            return false;
    }
    return bpf_probe_read_user_str(string, STRING_MAX, (void *)address) >= 0;
}

ALWAYS_INLINE void copy_values(struct hit_record *record, const struct pt_regs *from,
                               const struct site_rule *rule, u32 roles)
{
    u64 *values = record->values;
    values[0] = from->rdi, values[1] = from->rsi, values[2] = from->rdx;
    values[3] = from->rcx, values[4] = from->r8, values[5] = from->r9;
    barrier(); /* or the compiler would choose between addresses, which the verifier forbids */
    if (rule->is_go) {
        values[0] = from->rax, values[1] = from->rbx, values[2] = from->rcx;
        values[3] = from->rdi, values[4] = from->rsi, values[5] = from->r8;
    }
    values[ARGUMENTS] = from->rax, values[ARGUMENTS + 1] = from->rbx;
    u32 wanted = rule->strings &
                 ((roles & ROLE_ENTRY ? RESULT - 1 : 0) | (roles & ROLE_RETURN ? RESULT : 0));
    record->has_string = 0;
#pragma unroll
    for (int i = 0; i <= ARGUMENTS; i++)
        if (wanted >> i & 1 && values[i] >= STACK_PAGE)
            record->has_string |= copy_string(record->strings[i], values[i]) << i;
}

ALWAYS_INLINE void send_stack(const struct pt_regs *registers, struct record_header header)
{
    struct copier *copier = bpf_map_lookup_elem(&copiers, &(u32){});
    if (!copier)
        return;
    copier->record.header = header;
    copy_registers(copier->record.values, registers);
    spill(copier);
}

ALWAYS_INLINE void send_hit(const struct pt_regs *registers, const struct site_rule *rule,
                            struct slot slot, u32 roles, u64 weight)
{
    struct record_header header = {RECORD_HIT, (u16)bpf_get_smp_processor_id(),
                                   (u32)control.lost_hits + control.pauses, bpf_ktime_get_ns()};
    if (settings.has_stacks && (roles & ~ROLE_UNWINDER))
        send_stack(registers, header);
    struct hit_record *record = bpf_ringbuf_reserve(
        &ring, settings.has_arguments ? sizeof *record : offsetof(struct hit_record, values), 0);
    if (!record) {
        __sync_fetch_and_add(&control.lost_hits, 1);
        return;
    }
    record->header = header;
    record->place = slot.place;
    record->goroutine = rule->is_go && slot.thread != bpf_get_current_pid_tgid() ? slot.thread : 0;
    record->weight = weight;
    record->site = (u32)bpf_get_attach_cookie((void *)registers);
    record->pid = id_in_namespace(true);
    record->tid = id_in_namespace(false);
    record->roles = (u16)roles;
    bpf_get_current_comm(record->thread_name, sizeof record->thread_name);
    const struct task_struct *task = bpf_get_current_task_btf();
    bpf_probe_read_kernel(record->process_name, sizeof record->process_name,
                          task->group_leader->comm);
    if (roles & ROLE_ALLOCATION)
        read_word(nullptr, registers->rbx & -(u64)WORD, &record->place);
    if (settings.has_arguments)
        copy_values(record, registers, rule, roles);
    /* Waking user space costs more than a hit does, so most wait for its next round. */
    bpf_ringbuf_submit(record, bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > WAKING_BACKLOG
                                   ? BPF_RB_FORCE_WAKEUP
                                   : BPF_RB_NO_WAKEUP);
}
