/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The compact rule, and the step that applies it. This is compiled for BPF and for the host.
 *
 * A rule is a row cut down to what nearly all frames need: the CFA on rsp, rbp or rbx, and where
 * the last two were saved. A row that does not fit becomes RULE_NONE, and its samples spill.
 */
#pragma once

#include "isa/registers.h"

/* A frame is a run-time address with these flags. */
#define FRAME_EXACT \
    (1ULL << 63) /* it was interrupted there; else the address is a return address */
#define FRAME_VETTED (1ULL << 62) /* its rule was made for this address, not taken from the CFI */
#define FRAME_ADDRESS_MASK (FRAME_VETTED - 1)

enum rule_kind {
    RULE_NONE,
    RULE_ROOT,
    RULE_PLAIN,    /* CFA = base + offset */
    RULE_INDIRECT, /* CFA = [base + offset] + addend */
    RULE_SIGNAL,   /* the same, and the interrupted address is at rsp + pc_offset */
    RULE_PLT,      /* CFA = base + offset, plus a word from byte `addend` of each 16-byte stub on */
    RULE_OF_RUNTIME,
    RULE_HASKELL = RULE_OF_RUNTIME, /* as RULE_PLAIN, which passes over the Haskell stack at rbp */
    /* go_step.h has these. */
    RULE_GO_SCHEDULER,
    RULE_GO_FRAME_POINTER,
    RULE_GO_SYSTEM_STACK,
    RULE_GO_NEW_STACK,
    RULE_GO_CALL_TO_C,
    RULE_GO_CALLBACK,
};

enum rule_base {
    RULE_KEPT,
    RULE_LOST,
    RULE_AT_CFA,
    RULE_AT_SP,
    RULE_AT_BP,
    RULE_AT_BX,
};

struct rule {
    s32 cfa_offset;
    s16 cfa_addend, pc_offset, bp_offset, bx_offset;
    u8 kind, cfa_base, bp_base, bx_base;
};

/* The registers that rules follow. One whose value is lost holds 0. */
struct rule_state {
    u64 frame, sp, bp, bx;
};

typedef bool stack_reader(void *stack, u64 address, u64 *value);

ALWAYS_INLINE u64 rule_address(const struct rule_state *state, u64 cfa, u8 base, s64 offset)
{
    u64 from = base == RULE_AT_CFA  ? cfa
               : base == RULE_AT_SP ? state->sp
               : base == RULE_AT_BP ? state->bp
                                    : state->bx;
    return from + (u64)offset;
}

ALWAYS_INLINE u64 rule_restore(const struct rule_state *state, u64 cfa, u8 base, s16 offset,
                               u64 current, stack_reader *read, void *stack)
{
    if (base == RULE_KEPT)
        return current;
    u64 value = 0;
    return base != RULE_LOST && read(stack, rule_address(state, cfa, base, offset), &value) ? value
                                                                                            : 0;
}

/*
 * Moves `state` to the caller, or leaves it alone and returns false. Not for a root or a runtime.
 */
ALWAYS_INLINE bool rule_step(const struct rule *rule, struct rule_state *state, stack_reader *read,
                             void *stack)
{
    u8 kind = rule->kind;
    u64 cfa = rule_address(state, 0, rule->cfa_base, rule->cfa_offset);
    if (kind == RULE_PLT) {
        cfa += (s64)(state->frame % 16) >= rule->cfa_addend ? WORD : 0;
    } else if (kind != RULE_PLAIN) {
        if (kind == RULE_NONE || !read(stack, cfa, &cfa))
            return false;
        cfa += (u64)(s64)rule->cfa_addend;
    }
    bool is_signal = kind == RULE_SIGNAL;
    if (!is_signal && cfa <= state->sp)
        return false;

    /* In the order in which they usually lie, so that the reader moves only upwards. */
    u64 bx = rule_restore(state, cfa, rule->bx_base, rule->bx_offset, state->bx, read, stack);
    u64 bp = rule_restore(state, cfa, rule->bp_base, rule->bp_offset, state->bp, read, stack);
    u64 pc = 0;
    if (!read(stack, (is_signal ? state->sp : cfa) + (u64)(s64)rule->pc_offset, &pc) ||
        pc > FRAME_ADDRESS_MASK)
        return false;
    *state = (struct rule_state){is_signal ? pc | FRAME_EXACT : pc, cfa, bp, bx};
    return true;
}
