/* What matters about an instruction for putting a uprobe on it. */
#pragma once

#include "isa/instruction.h"
#include "isa/jump.h"

struct probe_traits {
    const char *hazard; /* why a uprobe here would fail or do harm; NULL if it is safe */
    bool is_emulated;   /* by the kernel. It single-steps any other, at many times the cost */
    bool is_marker;     /* it only marks a target of indirect branches */
    bool may_fault;
    bool is_trap;
    u64 reference; /* an address that it takes or reads, or 0 */
    struct jump jump;
};

/* For an instruction that instruction_decode() takes. */
struct probe_traits instruction_traits(struct bytes code, u64 address);
