/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The walk in the kernel. Two things make it cheap: a direct-mapped cache in front of the rule
 * table, and a window on the stack, so that one helper call fetches the words of many frames.
 */
#pragma once

#include "engines/bpf/maps.bpf.h"
#include "engines/bpf/spill.bpf.h"

/*
 * The functions that are not static are verified once, not on every path that calls them. For the
 * verifier, a pointer that they are passed may be nullptr.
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
    return is_hit || load_rule(cached, frame, generation, epoch) ? cached : nullptr;
}

enum code_kind {
    NOT_CODE,
    CODE_OF_FILE,
    CODE_GENERATED
};

__noinline int kind_of_code(u32 generation, u64 address)
{
    const struct rule_table *table = shared_table();
    const struct code_range *range = table ? table_range_of(table, generation, address) : nullptr;
    if (!range)
        return NOT_CODE;
    return range->pages ? CODE_OF_FILE : CODE_GENERATED;
}

/* Generated code may have been interrupted without a frame, which only user space can tell. */
ALWAYS_INLINE bool may_lack_frame(struct scratch *scratch)
{
    const struct cached_rule *cached = find_rule(scratch, scratch->state.frame);
    u32 generation = scratch->sample.generation;
    u64 top = 0;
    return cached && (cached->frame & FRAME_VETTED) &&
           kind_of_code(generation, cached->frame & FRAME_ADDRESS_MASK) == CODE_GENERATED &&
           read_stack(scratch, scratch->state.sp, &top) &&
           (top == scratch->state.bp || kind_of_code(generation, top) != NOT_CODE);
}

/* Takes the step of a rule that is a runtime's own. */
__noinline int step_for_runtime(struct scratch *scratch, const struct rule *rule)
{
    if (!scratch || !rule)
        return OUTCOME_STUCK;
    if (rule->kind == RULE_HASKELL) {
        scratch->copier.record.haskell_sps[scratch->haskell_stacks++ % HASKELL_STACKS_MAX] =
            scratch->state.bp;
        u64 cfa = scratch->state.sp + (u64)rule->cfa_offset, pc = 0, bp = 0;
        read_word(nullptr, cfa + (u64)(s64)rule->bp_offset, &bp);
        read_word(nullptr, cfa - WORD, &pc);
        scratch->state = (struct rule_state){pc & FRAME_ADDRESS_MASK, cfa, bp};
        return OUTCOME_TOO_DEEP;
    }
    enum go_outcome outcome =
        go_step(rule, &scratch->state, &scratch->go_thread, read_word, nullptr);
    return outcome == GO_STEPPED ? OUTCOME_TOO_DEEP
           : outcome == GO_ROOT  ? OUTCOME_ROOT
                                 : OUTCOME_STUCK;
}

/* Returns whether the walk goes on. Its outcome is OUTCOME_TOO_DEEP for as long as it does. */
ALWAYS_INLINE bool walk_frame(struct scratch *scratch)
{
    struct sample_record *sample = &scratch->sample;
    u64 depth = sample->user_frames, index = sample->kernel_frames + depth;
    barrier_var(index);
    if (depth >= settings.max_depth || index >= KERNEL_FRAMES_MAX + settings.max_depth)
        return false;

    u64 frame = scratch->state.frame;
    const struct cached_rule *cached = find_rule(scratch, frame);
    sample->frames[index] = cached ? cached->frame : frame;
    sample->user_frames = (u32)depth + 1;
    if (cached && cached->rule.kind >= RULE_OF_RUNTIME)
        return (sample->outcome = (u8)step_for_runtime(scratch, &cached->rule)) == OUTCOME_TOO_DEEP;
    bool is_root = cached && cached->rule.kind == RULE_ROOT;
    if (cached && !is_root && rule_step(&cached->rule, &scratch->state, read_stack, scratch))
        return true;
    sample->outcome = is_root ? OUTCOME_ROOT : OUTCOME_STUCK;
    return false;
}

/* A call and return cost as much as a frame does, so each round takes two. */
static long walk_two_frames([[maybe_unused]] u32 round, struct scratch **context)
{
    if (!walk_frame(*context))
        return LOOP_STOP;
    return walk_frame(*context) ? LOOP_GO_ON : LOOP_STOP;
}

ALWAYS_INLINE void stop_at_first_frame(struct scratch *scratch, enum outcome outcome)
{
    scratch->sample.frames[scratch->sample.kernel_frames & KERNEL_FRAMES_MAX] =
        scratch->state.frame;
    scratch->sample.user_frames = 1;
    scratch->sample.outcome = outcome;
}

/* Walks from `scratch->state`, and sets the sample's user frames and outcome. */
ALWAYS_INLINE void walk_user_stack(struct scratch *scratch)
{
    const struct rule_table *table = shared_table();
    scratch->epoch = table ? (u32)TABLE_READ(table->epoch) : 1;
    scratch->window_limit = 0;
    scratch->haskell_stacks = 0;
    __builtin_memset(scratch->copier.record.haskell_sps, 0,
                     sizeof scratch->copier.record.haskell_sps);
    scratch->sample.outcome = OUTCOME_TOO_DEEP;
    if (may_lack_frame(scratch))
        stop_at_first_frame(scratch, OUTCOME_STUCK);
    else
        bpf_loop(settings.max_depth, walk_two_frames, &scratch, 0);
}
