#include "unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_MAX = 64,
    STEPS_MAX = 10000, /* an expression may loop */
};

struct machine {
    struct cursor code;
    const struct frame_state *frame;
    enum row_outcome outcome;
    size_t depth;
    u64 stack[STACK_MAX];
};

static u64 halt(struct machine *machine, enum row_outcome outcome)
{
    if (machine->outcome == ROW_APPLIED)
        machine->outcome = outcome;
    return 0;
}

static void push(struct machine *machine, u64 value)
{
    if (machine->depth < STACK_MAX)
        machine->stack[machine->depth++] = value;
    else
        halt(machine, ROW_INVALID);
}

static u64 peek(struct machine *machine, size_t index)
{
    return index < machine->depth ? machine->stack[machine->depth - 1 - index]
                                  : halt(machine, ROW_INVALID);
}

static u64 pop(struct machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : halt(machine, ROW_INVALID);
}

static u64 register_value(struct machine *machine, u64 reg)
{
    const struct registers *registers = &machine->frame->registers;
    return reg < REG_COUNT && (registers->known & REG_BIT(reg)) ? registers->value[reg]
                                                                : halt(machine, ROW_NEEDS_REGISTER);
}

static u64 load(struct machine *machine, u64 address, size_t size)
{
    u64 value = 0;
    if (size < 1 || size > WORD)
        return halt(machine, ROW_INVALID);
    return stack_copy_read(machine->frame->stack, address, size, &value)
               ? value
               : halt(machine, ROW_NEEDS_MEMORY);
}

static u64 binary_operation(struct machine *machine, u8 op)
{
    u64 right = pop(machine), left = pop(machine);
    switch (op) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if ((s64)right == -1)
            return -left; /* dividing the least number would trap */
        return right ? (u64)((s64)left / (s64)right) : halt(machine, ROW_INVALID);
    case DW_OP_mod:
        return right ? left % right : halt(machine, ROW_INVALID);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (u64)((s64)left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (s64)left < (s64)right;
    case DW_OP_le:
        return (s64)left <= (s64)right;
    case DW_OP_gt:
        return (s64)left > (s64)right;
    case DW_OP_ge:
        return (s64)left >= (s64)right;
    default:
        return halt(machine, ROW_INVALID);
    }
}

/* The result of an operation that leaves one new value on the stack. */
static u64 compute(struct machine *machine, u8 op)
{
    struct cursor *code = &machine->code;
    switch (op) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        size_t size = 1U << (op - DW_OP_const1u) / 2;
        return (op - DW_OP_const1u) % 2 ? (u64)cursor_int(code, size) : cursor_uint(code, size);
    }
    case DW_OP_constu:
        return cursor_uleb(code);
    case DW_OP_consts:
        return (u64)cursor_sleb(code);
    case DW_OP_addr:
        return cursor_u64(code) + machine->frame->bias;
    case DW_OP_reg0 ... DW_OP_reg31:
        return register_value(machine, op - DW_OP_reg0);
    case DW_OP_regx:
        return register_value(machine, cursor_uleb(code));
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx: {
        u64 base =
            register_value(machine, op == DW_OP_bregx ? cursor_uleb(code) : (u64)op - DW_OP_breg0);
        return base + (u64)cursor_sleb(code);
    }
    case DW_OP_dup:
        return peek(machine, 0);
    case DW_OP_over:
        return peek(machine, 1);
    case DW_OP_pick:
        return peek(machine, cursor_u8(code));
    case DW_OP_deref:
        return load(machine, pop(machine), WORD);
    case DW_OP_deref_size:
        return load(machine, pop(machine), cursor_u8(code));
    case DW_OP_abs:
        return (s64)peek(machine, 0) < 0 ? -pop(machine) : pop(machine);
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_plus_uconst:
        return pop(machine) + cursor_uleb(code);
    default:
        return binary_operation(machine, op);
    }
}

static void execute(struct machine *machine, u8 op)
{
    switch (op) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap: {
        u64 first = pop(machine), second = pop(machine);
        push(machine, first);
        push(machine, second);
        break;
    }
    case DW_OP_rot: {
        u64 first = pop(machine), second = pop(machine), third = pop(machine);
        push(machine, first);
        push(machine, third);
        push(machine, second);
        break;
    }
    case DW_OP_skip:
    case DW_OP_bra: {
        s64 distance = cursor_int(&machine->code, 2);
        if (op == DW_OP_skip || pop(machine))
            cursor_seek(&machine->code, cursor_offset(&machine->code) + (u64)distance);
        break;
    }
    default:
        push(machine, compute(machine, op));
    }
}

enum row_outcome expression_evaluate(struct bytes program, const struct frame_state *frame,
                                     const u64 *initial, u64 *result)
{
    struct machine machine = {.code = cursor_over(program), .frame = frame};
    if (initial)
        push(&machine, *initial);
    for (unsigned steps = 0; cursor_left(&machine.code) && machine.outcome == ROW_APPLIED;
         steps++) {
        if (steps == STEPS_MAX)
            return ROW_INVALID;
        execute(&machine, cursor_u8(&machine.code));
    }
    *result = pop(&machine);
    return machine.code.broken ? ROW_INVALID : machine.outcome;
}
