/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The walk in the kernel. Two things make it cheap: a direct-mapped cache in front of the rule
 * table, and a window on the stack, so that one helper call fetches the words of many frames.
 */
#pragma once

#include "engines/bpf/maps.bpf.h"

/*
 * The functions that are not static are verified once, not on every path that calls them. For the
 * verifier, a pointer that they are passed may be NULL.
 */

/* Fills `cached` from the table, or returns false. */
__noinline int load_rule(struct cached_rule *cached, u64 frame, u32 generation, u32 epoch)
{
    const struct rule_table *table = shared_table();
    if (!cached || !table || epoch % 2)
        return false;
    u32 id =
        settings.only_frame_pointers ? RULE_ID_FRAME_POINTER : table_find(table, generation, frame);
    if (!(id & RULE_ID_MASK))
        return false;
    cached->frame = 0;
    cached->rule = TABLE_AT(table->rules, id);
    barrier();
    if ((u32)TABLE_READ(table->epoch) != epoch)
        return false;
    cached->frame = id & RULE_ID_VETTED ? frame | FRAME_VETTED : frame;
    cached->generation = generation;
    cached->epoch = epoch;
    return true;
}

/* A window never crosses a page, because one page that is not present would fail the whole read. */
__noinline int move_window(struct scratch *scratch, u64 address)
{
    if (!scratch)
        return false;
    u64 size = STACK_PAGE - address % STACK_PAGE, to_top = scratch->stack_top - address;
    if (to_top >= WORD && to_top < size)
        size = to_top;
    if (size > STACK_WINDOW)
        size = STACK_WINDOW;
    barrier_var(size);
    scratch->window_start = address;
    scratch->window_limit = 0;
    if (size < WORD || size > STACK_WINDOW ||
        bpf_probe_read_user(scratch->window, (u32)size, (void *)address))
        return false;
    scratch->window_limit = size - WORD + 1;
    return true;
}

ALWAYS_INLINE bool read_stack(void *context, u64 address, u64 *value)
{
    struct scratch *scratch = context;
    if (address - scratch->window_start >= scratch->window_limit && !move_window(scratch, address))
        return false;
    *value = *(const u64 *)&scratch->window[(address - scratch->window_start) % STACK_WINDOW];
    return true;
}

ALWAYS_INLINE struct cached_rule *find_rule(struct scratch *scratch, u64 frame)
{
    u32 generation = scratch->sample.generation, epoch = scratch->epoch;
    u64 hash = (frame ^ (u64)generation << 40) * 0x9e3779b97f4a7c15ULL;
    struct cached_rule *cached = &scratch->cache[hash >> (64 - RULE_CACHE_BITS)];
    bool is_hit = (cached->frame & ~FRAME_VETTED) == frame && cached->generation == generation &&
                  cached->epoch == epoch;
    return is_hit || load_rule(cached, frame, generation, epoch) ? cached : NULL;
}

/*
 * Generated code may have been interrupted before it had a frame, which only user space can tell.
 */
__noinline int may_lack_frame(struct scratch *scratch)
{
    const struct rule_table *table = shared_table();
    if (!scratch || !table || settings.only_frame_pointers)
        return false;
    u32 generation = scratch->sample.generation;
    const struct code_range *range =
        table_range_of(table, generation, scratch->state.frame & FRAME_ADDRESS_MASK);
    u64 top = 0;
    return range && !range->pages && read_stack(scratch, scratch->state.sp, &top) &&
           (top == scratch->state.bp || table_range_of(table, generation, top));
}

enum {
    LOOP_GO_ON,
    LOOP_STOP
};

static long walk_frame(u32 depth, struct scratch **context)
{
    struct scratch *scratch = *context;
    struct sample_record *sample = &scratch->sample;
    u64 index = (u64)sample->kernel_frames + depth;
    barrier_var(index);
    if (index >= KERNEL_FRAMES_MAX + settings.max_depth)
        return LOOP_STOP;

    u64 frame = scratch->state.frame;
    const struct cached_rule *cached = find_rule(scratch, frame);
    sample->frames[index] = cached ? cached->frame : frame;
    sample->user_frames = depth + 1;
    if (cached && cached->rule.kind == RULE_ROOT) {
        sample->outcome = OUTCOME_ROOT;
        return LOOP_STOP;
    }
    const u64 exact_and_vetted = FRAME_EXACT | FRAME_VETTED;
    if (cached && cached->frame >= exact_and_vetted && may_lack_frame(scratch))
        cached = NULL;
    if (cached && rule_step(&cached->rule, &scratch->state, read_stack, scratch))
        return LOOP_GO_ON;
    sample->outcome = OUTCOME_STUCK;
    return LOOP_STOP;
}

/* Walks from `scratch->state`, and sets the sample's user frames and outcome. */
ALWAYS_INLINE void walk_user_stack(struct scratch *scratch)
{
    const struct rule_table *table = shared_table();
    scratch->epoch = table ? (u32)TABLE_READ(table->epoch) : 1;
    scratch->window_limit = 0;
    scratch->sample.outcome = OUTCOME_TOO_DEEP;
    bpf_loop(settings.max_depth, walk_frame, &scratch, 0);
}
