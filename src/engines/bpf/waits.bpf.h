/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * When threads leave and regain their CPUs. These hooks are loaded only for events that cover
 * waiting. The sample of a thread that leaves is taken by a perf event, which fires just after the
 * switch hook, and before anything else can run on that CPU.
 */
#pragma once

#include "engines/bpf/targets.bpf.h"

/* Returns whether the record was lost. */
ALWAYS_INLINE bool announce(enum record_type type, const struct task_struct *task)
{
    const struct target *target = control.is_sampling && task->pid ? admit(task) : nullptr;
    if (!target)
        return false;
    struct thread_record record = {header_now(type), thread_id(task, target)};
    return bpf_ringbuf_output(&ring, &record, sizeof record, wakeup_flag(false));
}

SEC("tp_btf/sched_switch")
int wick_switch(const u64 *arguments)
{
    const struct task_struct *leaving = (void *)arguments[1], *next = (void *)arguments[2];
    struct scratch *scratch = own_scratch();
    if (!scratch)
        return 0;
    u32 state = (bool)arguments[0] ? 0 : leaving->__state;
    scratch->occasion = state ? OCCASION_BLOCKED : OCCASION_PREEMPTED;
    if (!leaving->pid || (state & TASK_DEAD))
        scratch->occasion = OCCASION_ENDED;
    if (announce(RECORD_RESUME, next))
        __sync_fetch_and_add(&control.lost_samples, 1);
    return 0;
}

SEC("tp_btf/sched_wakeup")
int wick_wakeup(const u64 *arguments)
{
    announce(RECORD_WAKE, (void *)arguments[0]);
    return 0;
}
