/* A row: how to get from the registers at some address to the registers of its caller. */
#pragma once

#include "base/cursor.h"
#include "isa/registers.h"

/* The canonical frame address, or CFA, is the stack pointer as it was before the call. */
enum cfa_kind {
    CFA_UNDEFINED,
    CFA_REGISTER,   /* reg + offset */
    CFA_INDIRECT,   /* [reg + slot] + addend */
    CFA_EXPRESSION, /* the expression at `slot` */
};

struct cfa_rule {
    u8 kind;
    u8 reg;
    s32 offset, slot, addend;
};

/* In place of a register, as the base of a register_rule. */
enum {
    BASE_CFA = REG_COUNT,
    BASE_UNKNOWN, /* a register that samples do not hold */
};

enum register_rule_kind {
    REGISTER_SAME,
    REGISTER_UNDEFINED,
    REGISTER_SAVED,            /* at base + offset */
    REGISTER_VALUE,            /* is base + offset */
    REGISTER_SAVED_EXPRESSION, /* at the result of the expression at `offset` */
    REGISTER_VALUE_EXPRESSION, /* is that result */
};

struct register_rule {
    u8 kind;
    u8 base;
    s32 offset;
};

struct row {
    struct cfa_rule cfa;
    struct register_rule registers[REG_COUNT];
    /* The caller was interrupted: its address is exact, and its stack may be anywhere. */
    bool is_signal_frame;
    /* The section in which expressions lie, each after its length. */
    struct bytes expressions;
};

/* The rows of a function's first instruction, of a frame-pointer frame and of a root. */
extern const struct row row_at_entry, row_with_frame_pointer, row_of_root;

static inline struct register_rule saved_at(u8 base, s32 offset)
{
    return (struct register_rule){REGISTER_SAVED, base, offset};
}

static inline bool row_is_root(const struct row *row)
{
    return row->registers[REG_PC].kind == REGISTER_UNDEFINED;
}

/* Whether the CFA is a constant distance above the stack pointer. */
static inline bool row_is_on_stack_pointer(const struct row *row)
{
    return row->cfa.kind == CFA_REGISTER && row->cfa.reg == REG_SP;
}

/* Whether this may be an entry point of libgcc's unwinder, which alone saves rax and rdx. */
static inline bool row_may_install_handler(const struct row *row)
{
    return !row->is_signal_frame && row->registers[REG_AX].kind == REGISTER_SAVED &&
           row->registers[REG_DX].kind == REGISTER_SAVED;
}

struct bytes row_expression(const struct row *row, s32 offset);

/* A copy of some parts of a thread's stack. */
struct stack_copy {
    const struct stack_piece {
        u64 address;
        struct bytes bytes;
    } *pieces;
    size_t count;
    /* For a thread that is holding still: copies the piece at `address`, or returns nullptr. */
    const struct stack_piece *(*fetch)(void *context, u64 address);
    void *context;
};

/* Reads a number of 1 to 8 bytes. */
bool stack_copy_read(const struct stack_copy *stack, u64 address, size_t size, u64 *value);

/* What a row is applied to. */
struct frame_state {
    struct registers registers;
    const struct stack_copy *stack;
    u64 bias; /* the run-time address of the frame's code, less its link-time address */
};

enum row_outcome {
    ROW_APPLIED,
    ROW_NEEDS_REGISTER,
    ROW_NEEDS_MEMORY,
    ROW_INVALID,
};

/* Computes the caller's registers. It succeeds if the stack pointer and return address do. */
enum row_outcome row_apply(const struct row *row, const struct frame_state *frame,
                           struct registers *caller);
