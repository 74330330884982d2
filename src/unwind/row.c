#include "unwind/row.h"

#include "unwind/expression.h"

const struct row row_at_entry = {
    .cfa = {CFA_REGISTER, REG_SP, .offset = WORD},
    .registers[REG_PC] = {REGISTER_SAVED, BASE_CFA, -WORD},
};

const struct row row_with_frame_pointer = {
    .cfa = {CFA_REGISTER, REG_BP, .offset = 2 * WORD},
    .registers = {[REG_PC] = {REGISTER_SAVED, BASE_CFA, -WORD},
                  [REG_BP] = {REGISTER_SAVED, BASE_CFA, -2 * WORD},
                  [REG_BX] = {.kind = REGISTER_UNDEFINED},
                  [REG_12] = {.kind = REGISTER_UNDEFINED},
                  [REG_13] = {.kind = REGISTER_UNDEFINED},
                  [REG_14] = {.kind = REGISTER_UNDEFINED},
                  [REG_15] = {.kind = REGISTER_UNDEFINED}},
};

const struct row row_of_root = {.registers[REG_PC] = {.kind = REGISTER_UNDEFINED}};

struct bytes row_expression(const struct row *row, s32 offset)
{
    struct cursor cursor = cursor_over(row->expressions);
    cursor_seek(&cursor, (u32)offset);
    return cursor_bytes(&cursor, cursor_uleb(&cursor));
}

static bool read_piece(const struct stack_piece *piece, u64 address, size_t size, u64 *value)
{
    struct cursor cursor = cursor_over(piece->bytes);
    cursor_seek(&cursor, address - piece->address);
    *value =
        size == WORD ? cursor_u64(&cursor) : cursor_uint(&cursor, size); /* the first is quick */
    return !cursor.broken;
}

bool stack_copy_read(const struct stack_copy *stack, u64 address, size_t size, u64 *value)
{
    for (size_t i = 0; i < stack->count; i++)
        if (read_piece(&stack->pieces[i], address, size, value))
            return true;
    const struct stack_piece *more = stack->fetch ? stack->fetch(stack->context, address) : nullptr;
    return more && read_piece(more, address, size, value);
}

static enum row_outcome add_to_register(const struct frame_state *frame, u8 reg, s32 offset,
                                        u64 *value)
{
    if (!(frame->registers.known & REG_BIT(reg)))
        return ROW_NEEDS_REGISTER;
    *value = frame->registers.value[reg] + (u64)(s64)offset;
    return ROW_APPLIED;
}

/* Replaces `value`, if it was computed, by the word at that address. */
static enum row_outcome then_load(enum row_outcome so_far, const struct frame_state *frame,
                                  u64 *value)
{
    if (so_far != ROW_APPLIED)
        return so_far;
    return stack_copy_read(frame->stack, *value, WORD, value) ? ROW_APPLIED : ROW_NEEDS_MEMORY;
}

static enum row_outcome compute_cfa(const struct row *row, const struct frame_state *frame,
                                    u64 *cfa)
{
    const struct cfa_rule *rule = &row->cfa;
    switch (rule->kind) {
    case CFA_REGISTER:
        return add_to_register(frame, rule->reg, rule->offset, cfa);
    case CFA_INDIRECT: {
        enum row_outcome outcome =
            then_load(add_to_register(frame, rule->reg, rule->slot, cfa), frame, cfa);
        *cfa += (u64)(s64)rule->addend;
        return outcome;
    }
    case CFA_EXPRESSION:
        return expression_evaluate(row_expression(row, rule->slot), frame, nullptr, cfa);
    default:
        return ROW_INVALID;
    }
}

static enum row_outcome compute_register(const struct row *row, u8 reg,
                                         const struct frame_state *frame, u64 cfa, u64 *value)
{
    const struct register_rule *rule = &row->registers[reg];
    enum row_outcome outcome = ROW_APPLIED;
    switch (rule->kind) {
    case REGISTER_SAME:
        *value = cfa;
        return reg == REG_SP ? ROW_APPLIED : ROW_INVALID;
    case REGISTER_SAVED:
    case REGISTER_VALUE:
        if (rule->base == BASE_CFA)
            *value = cfa + (u64)(s64)rule->offset;
        else
            outcome = add_to_register(frame, rule->base, rule->offset, value);
        return rule->kind == REGISTER_SAVED ? then_load(outcome, frame, value) : outcome;
    case REGISTER_SAVED_EXPRESSION:
    case REGISTER_VALUE_EXPRESSION:
        outcome = expression_evaluate(row_expression(row, rule->offset), frame, &cfa, value);
        return rule->kind == REGISTER_SAVED_EXPRESSION ? then_load(outcome, frame, value) : outcome;
    default:
        return ROW_NEEDS_REGISTER;
    }
}

enum row_outcome row_apply(const struct row *row, const struct frame_state *frame,
                           struct registers *caller)
{
    u64 cfa = 0;
    enum row_outcome outcome = compute_cfa(row, frame, &cfa);
    if (outcome != ROW_APPLIED)
        return outcome;

    *caller = frame->registers;
    for (u8 reg = 0; reg < (u8)REG_COUNT; reg++) {
        bool is_needed = reg == REG_SP || reg == REG_PC;
        if (row->registers[reg].kind == REGISTER_SAME && !is_needed)
            continue;
        outcome = compute_register(row, reg, frame, cfa, &caller->value[reg]);
        if (outcome == ROW_APPLIED) {
            caller->known |= REG_BIT(reg);
            continue;
        }
        if (is_needed)
            return outcome;
        caller->known &= ~REG_BIT(reg);
        caller->value[reg] = 0;
    }
    return ROW_APPLIED;
}
