/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Timing calls in the kernel. A return has the stack pointer that its entry had, so that pairs the
 * two, whatever signals, coroutines and exceptions have done in between.
 *
 * An account has the time that calls have claimed so far, and a call that returns claims what those
 * within it have not. In its thread's account that gives its self time, and in its function's what
 * it adds to the total. So no figure depends on a call that never returns.
 *
 * Such calls stay until another takes their place, or until a full map is swept.
 */
#pragma once

#include "probe/bpf/state.bpf.h"

enum {
    STACK_REACH = 64 << 20, /* a call that is further up is taken to be on another stack */
    GOOD_YIELD = CALLS_MAX / 16,
    SWEEP_PAUSE = 1000000000, /* after one that had none */
};

struct call {
    u64 start;
    u64 claimed_in_thread, claimed_in_function; /* at its start */
    u64 owner;                                  /* the thread whose end is its end too */
    u32 function, pauses;
};

struct account {
    u64 claimed;
    u64 opened, last_needed;
    u64 last_hit, last_place; /* of a thread's */
};

HASH_MAP(calls, struct slot, struct call, CALLS_MAX);
/* For a thread: its own at place 0, and that of a function at 1 + its number. */
HASH_MAP(accounts, struct slot, struct account, CALLS_MAX);
HASH_MAP(buckets, struct bucket_key, u64, CALLS_MAX);

/* When the last sweep began; 0 if that has made room. */
u64 vain_sweep = 0;
/* Entries removed so far. The verifier would follow a count on the stack through every value. */
u64 swept = 0;

/* nullptr unless it has been open since then. */
ALWAYS_INLINE struct account *find_account(u64 thread, u64 place, u64 since)
{
    struct account *account = bpf_map_lookup_elem(&accounts, &(struct slot){thread, place});
    return account && account->opened <= since ? account : nullptr;
}

ALWAYS_INLINE struct account *open_account(u64 thread, u64 place)
{
    struct slot slot = {thread, place};
    struct account *account = bpf_map_lookup_elem(&accounts, &slot);
    if (account)
        return account;
    u64 now = bpf_ktime_get_ns();
    bpf_map_update_elem(&accounts, &slot, &(struct account){0, now, now}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&accounts, &slot);
}

ALWAYS_INLINE void end_calls_of(u64 thread)
{
    bpf_map_delete_elem(&accounts, &(struct slot){thread, 0});
}

struct sweep {
    u64 start, idle_since;
};

/*
 * A call that is not above its thread's last hit was unwound, or else is a coroutine's. Only after
 * a sweep in vain do those of idle threads go too, which may have been unwound since that hit.
 */
static long sweep_call(void *map, const struct slot *slot, const struct call *call,
                       const struct sweep *sweep)
{
    struct account *owner = find_account(call->owner, 0, call->start),
                   *thread = find_account(slot->thread, 0, call->start);
    if (owner && thread) {
        if (slot->place - thread->last_place < STACK_REACH &&
            thread->last_hit >= sweep->idle_since) {
            struct account *function =
                find_account(slot->thread, 1ULL + call->function, call->start);
            owner->last_needed = thread->last_needed = sweep->start;
            if (function)
                function->last_needed = sweep->start;
            return 0;
        }
        __sync_fetch_and_add(&control.evicted_calls, 1);
    }
    swept += bpf_map_delete_elem(map, slot) == 0;
    return 0;
}

static long sweep_account(void *map, const struct slot *slot, const struct account *account,
                          const struct sweep *sweep)
{
    if (account->last_needed < sweep->start)
        swept += bpf_map_delete_elem(map, slot) == 0;
    return 0;
}

/* Says whether it has tried. Other threads do not, meanwhile. */
static __noinline bool make_room(void)
{
    struct sweep sweep = {bpf_ktime_get_ns(), vain_sweep};
    if (sweep.start < sweep.idle_since + SWEEP_PAUSE)
        return false;
    vain_sweep = sweep.start;
    u64 swept_before = swept;
    bpf_for_each_map_elem(&calls, sweep_call, &sweep, 0);
    bpf_for_each_map_elem(&accounts, sweep_account, &sweep, 0);
    if (swept - swept_before >= GOOD_YIELD)
        vain_sweep = 0;
    return true;
}

static __noinline bool add_call(const struct slot *slot, u32 number, u64 owner)
{
    struct account *thread = open_account(slot->thread, 0),
                   *function = open_account(slot->thread, 1ULL + number);
    if (!thread || !function || (owner != slot->thread && !open_account(owner, 0)))
        return false;
    struct call call = {bpf_ktime_get_ns(), thread->claimed, function->claimed, owner, number,
                        control.pauses};
    thread->last_hit = thread->last_needed = function->last_needed = call.start;
    thread->last_place = slot->place;
    return bpf_map_update_elem(&calls, slot, &call, BPF_ANY) == 0;
}

/* A goroutine's calls belong to the main thread. */
ALWAYS_INLINE void begin_call(const struct slot *slot, u32 function)
{
    u64 self = bpf_get_current_pid_tgid(), pid = self >> 32;
    u64 owner = slot->thread == self ? self : pid << 32 | pid;
    if (add_call(slot, function, owner) || (make_room() && add_call(slot, function, owner)))
        return;
    bpf_map_delete_elem(&calls, slot); /* or its return would end an earlier call in that place */
    __sync_fetch_and_add(&control.untimed_calls, 1);
}

ALWAYS_INLINE void count_duration(u32 function, u64 duration)
{
    struct bucket_key key = {function, bucket_of(duration)};
    u64 *count = bpf_map_lookup_elem(&buckets, &key);
    if (!count) {
        bpf_map_update_elem(&buckets, &key, &(u64){}, BPF_NOEXIST);
        count = bpf_map_lookup_elem(&buckets, &key);
    }
    __sync_fetch_and_add(count ? count : &control.unsorted_calls, 1);
}

ALWAYS_INLINE u64 claim(struct account *account, u64 claimed_before, u64 duration)
{
    u64 within = account->claimed - claimed_before,
        rest = duration > within ? duration - within : 0;
    account->claimed += rest;
    return rest;
}

ALWAYS_INLINE void time_call(const struct slot *slot, const struct call *call, u64 now)
{
    u32 number = call->function;
    struct site_rule *entry = bpf_map_lookup_elem(&sites, &number);
    struct account *thread = find_account(slot->thread, 0, call->start),
                   *function = find_account(slot->thread, 1ULL + number, call->start);
    if (!entry || !thread || !function) {
        __sync_fetch_and_add(&control.untimed_calls, 1);
        return;
    }
    thread->last_hit = now;
    thread->last_place = slot->place;
    u64 duration = now - call->start, self = claim(thread, call->claimed_in_thread, duration);
    if (duration < settings.min_duration)
        return;
    struct call_totals *totals = &entry->totals;
    __sync_fetch_and_add(&totals->calls, 1);
    __sync_fetch_and_add(&totals->total, claim(function, call->claimed_in_function, duration));
    __sync_fetch_and_add(&totals->self, self);
    if (duration > totals->longest)
        totals->longest = duration;
    count_duration(number, duration);
}

/* During a pause the call may have returned, and another have taken its place. */
ALWAYS_INLINE void end_call(const struct slot *slot, u32 function)
{
    u64 now = bpf_ktime_get_ns();
    const struct call *call = bpf_map_lookup_elem(&calls, slot);
    if (!call || call->function != function)
        return;
    if (call->pauses == control.pauses)
        time_call(slot, call, now);
    bpf_map_delete_elem(&calls, slot);
}
