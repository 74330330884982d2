/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers that unwinding knows, by their DWARF numbers in the x86-64 psABI. */
#pragma once

#include "base/types.h"

enum reg {
    REG_AX,
    REG_DX,
    REG_CX,
    REG_BX,
    REG_SI,
    REG_DI,
    REG_BP,
    REG_SP,
    REG_8,
    REG_9,
    REG_10,
    REG_11,
    REG_12,
    REG_13,
    REG_14,
    REG_15,
    REG_PC, /* in an unwind rule, the return address */
    REG_COUNT,
    REG_NONE = 0xff,
};

/* What glibc's setcontext() and swapcontext() hold the new context in while they switch to it. */
#define REG_CONTEXT REG_DX

#define REG_BIT(reg) (1U << (reg))
#define REGS_ALL (REG_BIT(REG_COUNT) - 1)
#define REGS_CALLEE_SAVED                                                                      \
    (REG_BIT(REG_BX) | REG_BIT(REG_BP) | REG_BIT(REG_12) | REG_BIT(REG_13) | REG_BIT(REG_14) | \
     REG_BIT(REG_15))

#define WORD 8
#define SYSCALL_LENGTH 2
#define USER_64_BIT_CS 0x33
#define STACK_ALIGNMENT 16
/* The bytes below the stack pointer that a function may use and that nothing else disturbs. */
#define RED_ZONE 128

struct registers {
    u64 value[REG_COUNT];
    u32 known; /* a REG_BIT for each value that is known */
};
