/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Whether a jump is taken and where to, from the registers. BPF programs use this too. */
#pragma once

#include "isa/registers.h"

/* Below these are the processor's own sixteen conditions. The lowest bit negates any of them. */
enum {
    CONDITION_ALWAYS = 16,
    CONDITION_NEVER,
    CONDITION_UNKNOWN,
};

struct jump {
    u8 condition;
    /* An indirect one goes to base + index * scale + offset, or to the word at that address. */
    u8 base, index, scale; /* a register may be REG_NONE */
    bool is_through_memory;
    s32 offset;
};

ALWAYS_INLINE bool condition_holds(u8 condition, u64 flags)
{
    u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1;
    u32 overflow = flags >> 11 & 1, less = sign ^ overflow;
    u32 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 | parity << 5 |
                 less << 6 | (less | zero) << 7 | 1 << 8;
    return (truths >> (condition >> 1) ^ condition) & 1;
}
