/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Timing calls in the kernel. A return has the stack pointer that its entry had, so that pairs the
 * two, whatever signals, coroutines and exceptions have done in between. A call that was unwound is
 * never looked up again, until another takes its place.
 *
 * For self time, each call also knows the one that was open above it.
 */
#pragma once

#include "probe/bpf/state.bpf.h"

struct call {
    u64 start, in_callees;
    u64 caller, caller_start; /* the stack pointer of that call, or 0; and when it began */
    u32 function;
    bool is_nested; /* in another call of the same function */
};

struct bookmark {
    u64 sp, start;
};

HASH_MAP(calls, struct slot, struct call, CALLS_MAX);
/* For a thread: at place 0 its innermost call, and at 1 + a function's number its outermost of
 * that. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, struct slot);
    __type(value, struct bookmark);
} bookmarks SEC(".maps");
HASH_MAP(buckets, struct bucket_key, u64, CALLS_MAX);

ALWAYS_INLINE struct call *find_call(u64 thread, struct bookmark mark)
{
    struct call *call = bpf_map_lookup_elem(&calls, &(struct slot){thread, mark.sp});
    return call && call->start == mark.start ? call : NULL;
}

ALWAYS_INLINE struct bookmark *bookmark_of(u64 thread, u64 place)
{
    struct slot slot = {thread, place};
    struct bookmark *mark = bpf_map_lookup_elem(&bookmarks, &slot);
    if (mark)
        return mark;
    bpf_map_update_elem(&bookmarks, &slot, &(struct bookmark){0}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&bookmarks, &slot);
}

struct climb {
    u64 thread, sp;
    struct bookmark mark;
};

/* Passes a call that is not above the stack pointer: it was unwound, or is on another stack. */
static long climb_past(u32 index, struct climb *climb)
{
    (void)index;
    if (climb->mark.sp > climb->sp)
        return 1;
    const struct call *call = find_call(climb->thread, climb->mark);
    climb->mark = call ? (struct bookmark){call->caller, call->caller_start} : (struct bookmark){0};
    return !climb->mark.sp;
}

ALWAYS_INLINE bool is_open(u64 thread, struct bookmark mark, u64 sp)
{
    return mark.sp > sp && find_call(thread, mark);
}

ALWAYS_INLINE void begin_call(u64 thread, u64 sp, u32 function)
{
    struct bookmark *innermost = bookmark_of(thread, 0),
                    *outermost = bookmark_of(thread, 1ULL + function);
    if (!innermost || !outermost)
        return;
    struct climb climb = {thread, sp, *innermost};
    if (climb.mark.sp && climb.mark.sp <= sp)
        bpf_loop(CALLS_MAX, climb_past, &climb, 0);
    struct call call = {
        .caller = climb.mark.sp, .caller_start = climb.mark.start, .function = function};
    call.is_nested = is_open(thread, *outermost, sp);
    call.start = bpf_ktime_get_ns();
    *innermost = (struct bookmark){sp, call.start};
    if (!call.is_nested)
        *outermost = *innermost;
    if (bpf_map_update_elem(&calls, &(struct slot){thread, sp}, &call, BPF_ANY))
        __sync_fetch_and_add(&control.untimed_calls, 1);
}

ALWAYS_INLINE void count_duration(u32 function, u64 duration)
{
    struct bucket_key key = {function, bucket_of(duration)};
    u64 *count = bpf_map_lookup_elem(&buckets, &key);
    if (!count) {
        bpf_map_update_elem(&buckets, &key, &(u64){0}, BPF_NOEXIST);
        count = bpf_map_lookup_elem(&buckets, &key);
    }
    __sync_fetch_and_add(count ? count : &control.untimed_calls, 1);
}

ALWAYS_INLINE void end_call(u64 thread, u64 sp, u32 function)
{
    u64 now = bpf_ktime_get_ns();
    struct slot slot = {thread, sp};
    const struct call *call = bpf_map_lookup_elem(&calls, &slot);
    struct site_rule *entry = bpf_map_lookup_elem(&sites, &function);
    if (!call || !entry || call->function != function)
        return;
    u64 duration = now - call->start;
    struct bookmark above = {call->caller, call->caller_start}, *innermost = bookmark_of(thread, 0);
    struct call *caller = find_call(thread, above);
    if (caller)
        caller->in_callees += duration;
    if (innermost)
        *innermost = above;
    if (duration >= settings.min_duration) {
        struct call_totals *totals = &entry->totals;
        __sync_fetch_and_add(&totals->calls, 1);
        __sync_fetch_and_add(&totals->total, call->is_nested ? 0 : duration);
        __sync_fetch_and_add(&totals->self,
                             duration > call->in_callees ? duration - call->in_callees : 0);
        if (duration > totals->longest)
            totals->longest = duration;
        count_duration(function, duration);
    }
    bpf_map_delete_elem(&calls, &slot);
}
