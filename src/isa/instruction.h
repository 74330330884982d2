/* What one instruction does to the flow of control, to the registers and to the stack. */
#pragma once

#include "base/cursor.h"
#include "isa/registers.h"

enum {
    INSTRUCTION_MAX = 15
};

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH, /* a conditional jump */
    FLOW_RETURN,
    FLOW_STOP, /* a trap, or a transfer that ordinary code never makes */
};

enum destination {
    DESTINATION_COMPUTED,
    DESTINATION_DIRECT, /* `target` is where it goes */
    DESTINATION_SLOT,   /* `target` is a fixed word that holds where it goes, as in the GOT */
};

/* The whole-word data movements from which stack frames are built. */
enum effect {
    EFFECT_NONE,
    EFFECT_MOVE,  /* to = from + offset */
    EFFECT_LOAD,  /* to = [from + offset] */
    EFFECT_STORE, /* [to + offset] = from, which may be REG_NONE */
    EFFECT_PUSH,  /* of `from`, which may be REG_NONE */
    EFFECT_POP,   /* into `to`, which may be REG_NONE */
    EFFECT_LEAVE,
};

struct instruction {
    u8 length;
    bool is_padding;
    enum flow flow;
    enum destination destination;
    u64 target;
    enum effect effect;
    u8 to, from;
    s32 offset;
    bool has_constant; /* what is pushed is the constant in `offset` */
    /* An address, or other number, that it stores or that lea computes from rip; else 0. */
    u64 constant;
    u32 clobbers; /* a REG_BIT for each register that changes in a way `effect` does not state */
};

/* Decodes the instruction at the start of `code`, which lies at `address`. */
bool instruction_decode(struct bytes code, u64 address, struct instruction *instruction);

/* A quick test that passes every instruction which has a `constant`, and few others. */
bool instruction_may_take_address(struct bytes code);

/* Spells that instruction in Intel's syntax, or as "(bad)". */
void instruction_spell(struct bytes code, u64 address, char *text, size_t size);
