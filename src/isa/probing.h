/* What matters about an instruction for putting a uprobe on it. */
#pragma once

#include "isa/instruction.h"
#include "isa/jump.h"

struct probe_traits {
    const char *hazard; /* why a uprobe here would fail or do harm; nullptr if it is safe */
    bool is_emulated;   /* by the kernel. It single-steps any other, at many times the cost */
    bool is_marker;     /* it only marks a target of indirect branches */
    bool may_fault;
    bool is_trap;
    bool is_copy_conditional;
    u64 reference; /* an address that it takes or reads, or 0 */
    u8 takes_into; /* the register that gets that address, if it is only taken; else REG_NONE */
    u8 copies_from, copies_to; /* registers, of a move that may be conditional; else REG_NONE */
    struct jump jump;
};

/* For an instruction that instruction_decode() takes. */
struct probe_traits instruction_traits(struct bytes code, u64 address);

enum {
    SHORT_JUMP_REACH = 130 /* from its first byte, either way */
};

/* These two do not know where instructions start, and try every byte. */
void long_jumps_guess(struct bytes code, u64 address, void (*take)(void *context, u64 target),
                      void *context);
bool short_jump_may_lead_to(struct bytes code, u64 address, u64 target);
