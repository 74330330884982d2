/* The instructions are those of DWARF 5, 6.4.2, with GNU's additions. */
#include "unwind/rows.h"

#include <dwarf.h>
#include <glib.h>

static s32 narrow(struct cursor *code, u64 number)
{
    if ((s64)number != (s32)number)
        cursor_break(code);
    return (s32)number;
}

static s32 factored(struct rows *rows, u64 number)
{
    return narrow(&rows->code, number * (u64)rows->fde->data_alignment);
}

/* Reads a register that a rule depends on. */
static u8 read_base(struct cursor *code)
{
    u64 reg = cursor_uleb(code);
    if (reg < REG_COUNT)
        return (u8)reg;
    cursor_break(code);
    return 0;
}

/* Rules for registers that cannot lead to a caller, such as the vector registers, are dropped. */
static void set_rule(struct rows *rows, u64 column, struct register_rule rule)
{
    if (column == rows->fde->return_column)
        rows->row.registers[REG_PC] = rule;
    else if (column < REG_PC)
        rows->row.registers[column] = rule;
}

static void restore_rule(struct rows *rows, u64 column)
{
    if (column < REG_COUNT)
        set_rule(rows, column, rows->initial[column == rows->fde->return_column ? REG_PC : column]);
}

/*
 * Most expressions only add to a register. They get the plain form of a rule, so that they need no
 * interpreter and can be handed to the kernel.
 */
static bool take_register_offset(struct cursor *expression, u8 *reg, s32 *offset)
{
    *reg = (u8)(cursor_u8(expression) - DW_OP_breg0);
    *offset = narrow(expression, (u64)cursor_sleb(expression));
    return *reg < REG_COUNT && !expression->broken;
}

static void define_cfa_expression(struct rows *rows)
{
    struct cfa_rule *cfa = &rows->row.cfa;
    s32 position = narrow(&rows->code, cursor_offset(&rows->code));
    struct cursor expression = cursor_part(&rows->code, cursor_uleb(&rows->code));

    u8 reg = 0;
    s32 slot = 0, addend = 0;
    bool is_plain =
        take_register_offset(&expression, &reg, &slot) && cursor_u8(&expression) == DW_OP_deref;
    if (is_plain && cursor_left(&expression)) {
        is_plain = cursor_u8(&expression) == DW_OP_plus_uconst;
        addend = narrow(&expression, cursor_uleb(&expression));
    }
    /* The offset stays, because a later DW_CFA_def_cfa_register brings it back into use. */
    if (is_plain && !expression.broken && !cursor_left(&expression))
        *cfa = (struct cfa_rule){CFA_INDIRECT, reg, cfa->offset, slot, addend};
    else
        *cfa = (struct cfa_rule){CFA_EXPRESSION, 0, cfa->offset, position, 0};
}

static struct register_rule read_expression_rule(struct cursor *code, bool is_value)
{
    s32 position = narrow(code, cursor_offset(code));
    struct cursor expression = cursor_part(code, cursor_uleb(code));
    struct register_rule plain = {.kind = is_value ? REGISTER_VALUE : REGISTER_SAVED};
    if (take_register_offset(&expression, &plain.base, &plain.offset) && !cursor_left(&expression))
        return plain;
    return (struct register_rule){is_value ? REGISTER_VALUE_EXPRESSION : REGISTER_SAVED_EXPRESSION,
                                  0, position};
}

/* The instructions whose first operand is the register that they are about. */
static struct register_rule read_rule(struct rows *rows, u8 op)
{
    struct cursor *code = &rows->code;
    switch (op) {
    case DW_CFA_same_value:
        return (struct register_rule){.kind = REGISTER_SAME};
    case DW_CFA_undefined:
        return (struct register_rule){.kind = REGISTER_UNDEFINED};
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return saved_at(BASE_CFA,
                        factored(rows, cursor_leb(code, op == DW_CFA_offset_extended_sf)));
    case DW_CFA_GNU_negative_offset_extended:
        return saved_at(BASE_CFA, factored(rows, -cursor_uleb(code)));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct register_rule){REGISTER_VALUE, BASE_CFA,
                                      factored(rows, cursor_leb(code, op == DW_CFA_val_offset_sf))};
    case DW_CFA_register: {
        u64 holder = cursor_uleb(code);
        return (struct register_rule){REGISTER_VALUE,
                                      holder < REG_COUNT ? (u8)holder : BASE_UNKNOWN, 0};
    }
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        return read_expression_rule(code, op == DW_CFA_val_expression);
    default:
        cursor_break(code);
        return (struct register_rule){};
    }
}

static void execute_extended(struct rows *rows, u8 op)
{
    struct cursor *code = &rows->code;
    struct cfa_rule *cfa = &rows->row.cfa;
    switch (op) {
    case DW_CFA_nop:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        *cfa = (struct cfa_rule){CFA_REGISTER, read_base(code), .offset = cfa->offset};
        if (op == DW_CFA_def_cfa)
            cfa->offset = narrow(code, cursor_uleb(code));
        else if (op == DW_CFA_def_cfa_sf)
            cfa->offset = factored(rows, (u64)cursor_sleb(code));
        break;
    case DW_CFA_def_cfa_offset:
        cfa->offset = narrow(code, cursor_uleb(code));
        break;
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = factored(rows, (u64)cursor_sleb(code));
        break;
    case DW_CFA_def_cfa_expression:
        define_cfa_expression(rows);
        break;
    case DW_CFA_restore_extended:
        restore_rule(rows, cursor_uleb(code));
        break;
    case DW_CFA_remember_state:
        if (rows->remembered_count < ROWS_REMEMBERED_MAX)
            rows->remembered[rows->remembered_count++] = rows->row;
        else
            cursor_break(code);
        break;
    case DW_CFA_restore_state:
        if (rows->remembered_count)
            rows->row = rows->remembered[--rows->remembered_count];
        else
            cursor_break(code);
        break;
    default: {
        u64 column = cursor_uleb(code);
        set_rule(rows, column, read_rule(rows, op));
    }
    }
}

/* Runs one instruction, and returns the address that the next one is about. */
static u64 execute(struct rows *rows, u64 address)
{
    enum {
        OPERAND_MASK = 0x3f
    };
    struct cursor *code = &rows->code;
    const struct fde *fde = rows->fde;
    u8 op = cursor_u8(code), operand = op & OPERAND_MASK;
    switch (op > OPERAND_MASK ? op - operand : op) {
    case DW_CFA_advance_loc:
        return address + operand * fde->code_alignment;
    case DW_CFA_advance_loc1:
        return address + cursor_u8(code) * fde->code_alignment;
    case DW_CFA_advance_loc2:
        return address + cursor_u16(code) * fde->code_alignment;
    case DW_CFA_advance_loc4:
        return address + cursor_u32(code) * fde->code_alignment;
    case DW_CFA_set_loc:
        return cfi_read_pointer(fde->section, code, fde->pointer_encoding);
    case DW_CFA_offset:
        set_rule(rows, operand, saved_at(BASE_CFA, factored(rows, cursor_uleb(code))));
        return address;
    case DW_CFA_restore:
        restore_rule(rows, operand);
        return address;
    default:
        execute_extended(rows, op);
        return address;
    }
}

void rows_begin(struct rows *rows, const struct fde *fde)
{
    rows->fde = fde;
    rows->span = (struct span){fde->span.start, fde->span.start};
    rows->row =
        (struct row){.is_signal_frame = fde->is_signal_frame, .expressions = fde->section->bytes};
    if (fde->return_column != REG_PC)
        rows->row.registers[REG_PC] =
            (struct register_rule){REGISTER_VALUE, (u8)fde->return_column, 0};
    rows->remembered_count = 0;
    memset(rows->initial, 0, sizeof rows->initial);

    rows->code = fde->common_instructions;
    while (cursor_left(&rows->code))
        execute(rows, fde->span.start);
    memcpy(rows->initial, rows->row.registers, sizeof rows->initial);
    if (!rows->code.broken)
        rows->code = fde->instructions;
}

bool rows_next(struct rows *rows)
{
    u64 start = rows->span.end, end = start, limit = rows->fde->span.end;
    while (end == start && cursor_left(&rows->code))
        end = execute(rows, start);
    if (end < start)
        cursor_break(&rows->code);
    rows->span = (struct span){start, end == start ? limit : MIN(end, limit)};
    return start < limit && !rows->code.broken;
}

bool rows_find(const struct fde *fde, u64 address, struct row *row)
{
    struct rows rows;
    rows_begin(&rows, fde);
    while (rows_next(&rows)) {
        if (span_has(rows.span, address)) {
            *row = rows.row;
            return true;
        }
    }
    return false;
}
