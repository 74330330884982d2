/* The instructions, encodings and expressions that no library on the machine happens to use. */
#include <dwarf.h>

#include "harness.h"
#include "unwind/expression.h"
#include "unwind/rows.h"

#define BYTES(...) ((struct bytes){(const u8[]){__VA_ARGS__}, sizeof((const u8[]){__VA_ARGS__})})

enum {
    START = 0x1000,
    LENGTH = 0x20000,
    MINUS_ONE = 0x7f, /* as an SLEB128 */
    MINUS_TWO = 0x7e,
    MINUS_EIGHT = 0x78,
};

static void append(GByteArray *out, u64 number, guint size)
{
    g_byte_array_append(out, (const u8 *)&number, size);
}

/* A .debug_frame with a version 4 CIE and one FDE, in the 32-bit or the 64-bit format. */
static GByteArray *build_debug_frame(struct bytes program, guint offset_size)
{
    static const u8 common[] = {
        4, 0, WORD, 0, 1, MINUS_EIGHT, REG_PC, DW_CFA_def_cfa, REG_SP, WORD, DW_CFA_offset | REG_PC,
        1};
    GByteArray *out = g_byte_array_new();
    append(out, ~0ULL, offset_size - 4);
    append(out, offset_size + sizeof common, offset_size);
    append(out, ~0ULL, offset_size);
    g_byte_array_append(out, common, sizeof common);
    append(out, ~0ULL, offset_size - 4);
    append(out, offset_size + 2 * WORD + program.size, offset_size);
    append(out, 0, offset_size);
    append(out, START, WORD);
    append(out, LENGTH, WORD);
    return g_byte_array_append(out, program.data, (guint)program.size);
}

static const u64 stack_words[] = {0x1111, 0x2222, 0x3333, 0x8877665544332211};
static const struct stack_piece stack_piece = {0x7000,
                                               {(const u8 *)stack_words, sizeof stack_words}};
static const struct stack_copy stack = {&stack_piece, 1};
static const struct frame_state frame = {
    {{[REG_SP] = 0x7000, [REG_BP] = 0x7010, [REG_BX] = 5, [REG_12] = 0x7008, [REG_PC] = 0x4b},
     REGS_ALL & ~REG_BIT(REG_15)},
    &stack,
    .bias = 0x100,
};

static bool caller_at(struct bytes program, u64 offset, guint offset_size, struct registers *caller)
{
    g_autoptr(GByteArray) section = build_debug_frame(program, offset_size);
    owned(cfi) cfi =
        cfi_new(&(struct cfi_sections){.debug_frame.bytes = {section->data, section->len}});
    struct fde fde;
    struct row row;
    return cfi_find(cfi, START + offset, &fde) && rows_find(&fde, START + offset, &row) &&
           row_apply(&row, &frame, caller) == ROW_APPLIED;
}

static const u64 UNKNOWN = ~0ULL;

static u64 value_at(struct bytes program, u64 offset, enum reg reg)
{
    struct registers narrow = {}, wide = {};
    assert_true(caller_at(program, offset, 4, &narrow));
    assert_true(caller_at(program, offset, 8, &wide));
    assert_memory_equal(narrow.value, wide.value, sizeof wide.value);
    return narrow.known & REG_BIT(reg) ? narrow.value[reg] : UNKNOWN;
}

#define VALUE(reg, ...) value_at(BYTES(__VA_ARGS__), 0, reg)

TEST(the_cfa)
{
    assert_int_equal(VALUE(REG_SP, DW_CFA_nop), 0x7008);
    assert_int_equal(VALUE(REG_PC, DW_CFA_GNU_args_size, 16), 0x1111);
    assert_int_equal(VALUE(REG_PC, DW_CFA_def_cfa_offset, 16), 0x2222);
    assert_int_equal(VALUE(REG_PC, DW_CFA_def_cfa_offset_sf, MINUS_TWO), 0x2222);
    assert_int_equal(VALUE(REG_SP, DW_CFA_def_cfa_register, REG_BP), 0x7018);
    assert_int_equal(VALUE(REG_SP, DW_CFA_def_cfa, REG_12, 16), 0x7018);
    assert_int_equal(VALUE(REG_SP, DW_CFA_def_cfa_sf, REG_BP, 1), 0x7008);
    assert_int_equal(
        VALUE(REG_SP, DW_CFA_def_cfa_expression, 4, DW_OP_breg6, 0, DW_OP_lit8, DW_OP_plus),
        0x7018);
    assert_int_equal(VALUE(REG_SP, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_deref,
                           DW_OP_plus_uconst, 3, DW_CFA_register, REG_PC, REG_BX),
                     0x2225);
}

TEST(the_registers)
{
    assert_int_equal(VALUE(REG_BX, DW_CFA_nop), 5);
    assert_int_equal(VALUE(REG_15, DW_CFA_nop), UNKNOWN);
    assert_int_equal(VALUE(REG_BX, DW_CFA_undefined, REG_BX), UNKNOWN);
    assert_int_equal(VALUE(REG_BX, DW_CFA_offset | REG_BX, 1, DW_CFA_same_value, REG_BX), 5);
    assert_int_equal(VALUE(REG_13, DW_CFA_offset_extended, REG_13, 1), 0x1111);
    assert_int_equal(VALUE(REG_14, DW_CFA_offset_extended_sf, REG_14, MINUS_ONE), 0x3333);
    assert_int_equal(VALUE(REG_15, DW_CFA_GNU_negative_offset_extended, REG_15, 1), 0x3333);
    assert_int_equal(VALUE(REG_BX, DW_CFA_offset | REG_BX, 9), UNKNOWN);
    assert_int_equal(VALUE(REG_BX, DW_CFA_val_offset, REG_BX, 2), 0x6ff8);
    assert_int_equal(VALUE(REG_BX, DW_CFA_val_offset_sf, REG_BX, MINUS_ONE), 0x7010);
    assert_int_equal(VALUE(REG_BP, DW_CFA_register, REG_BP, REG_BX), 5);
    assert_int_equal(VALUE(REG_BP, DW_CFA_register, REG_BP, 40), UNKNOWN);
    assert_int_equal(VALUE(REG_BX, DW_CFA_expression, REG_BX, 2, DW_OP_breg6, 0), 0x3333);
    assert_int_equal(VALUE(REG_BX, DW_CFA_expression, REG_BX, 2, DW_OP_plus_uconst, 8), 0x3333);
    assert_int_equal(VALUE(REG_BX, DW_CFA_val_expression, REG_BX, 2, DW_OP_plus_uconst, 1), 0x7009);
    assert_int_equal(VALUE(REG_SP, DW_CFA_register, REG_SP, REG_BP), 0x7010);
    assert_int_equal(VALUE(REG_PC, DW_CFA_offset_extended, 33, 1), 0x1111);
}

TEST(restoring)
{
    assert_int_equal(VALUE(REG_PC, DW_CFA_undefined, REG_PC, DW_CFA_restore | REG_PC), 0x1111);
    assert_int_equal(VALUE(REG_BX, DW_CFA_undefined, REG_BX, DW_CFA_restore_extended, REG_BX), 5);
    assert_int_equal(VALUE(REG_PC, DW_CFA_def_cfa_offset, 16, DW_CFA_remember_state,
                           DW_CFA_def_cfa_offset, 24, DW_CFA_remember_state, DW_CFA_undefined,
                           REG_PC, DW_CFA_restore_state, DW_CFA_restore_state),
                     0x2222);
}

static void assert_row_starts_at(struct bytes program, u64 offset)
{
    assert_int_equal(value_at(program, offset - 1, REG_PC), 0x1111);
    assert_int_equal(value_at(program, offset, REG_PC), 0x2222);
    assert_int_equal(value_at(program, LENGTH - 1, REG_PC), 0x2222);
}

TEST(advancing)
{
    assert_row_starts_at(BYTES(DW_CFA_advance_loc | 63, DW_CFA_def_cfa_offset, 16), 63);
    assert_row_starts_at(BYTES(DW_CFA_advance_loc1, 200, DW_CFA_def_cfa_offset, 16), 200);
    assert_row_starts_at(BYTES(DW_CFA_advance_loc2, 1, 2, DW_CFA_def_cfa_offset, 16), 0x201);
    assert_row_starts_at(BYTES(DW_CFA_advance_loc4, 1, 0, 1, 0, DW_CFA_def_cfa_offset, 16),
                         0x10001);
    assert_row_starts_at(
        BYTES(DW_CFA_set_loc, 7, 0x10, 0, 0, 0, 0, 0, 0, DW_CFA_def_cfa_offset, 16), 7);
}

TEST(nonsense_gives_no_row)
{
    struct registers caller;
    assert_false(caller_at(BYTES(DW_CFA_nop), LENGTH, 4, &caller));
    assert_false(caller_at(BYTES(DW_CFA_restore_state), 0, 4, &caller));
    assert_false(caller_at(BYTES(DW_CFA_def_cfa, 99, 8), 0, 4, &caller));
    assert_false(caller_at(BYTES(DW_CFA_def_cfa_expression, 9, 1), 0, 4, &caller));
    assert_false(caller_at(BYTES(DW_CFA_high_user, 0), 0, 4, &caller));
    assert_false(caller_at(BYTES(DW_CFA_same_value, REG_PC), 0, 4, &caller));
    assert_true(caller_at(BYTES(DW_CFA_advance_loc | 1, DW_CFA_high_user, 0), 0, 4, &caller));
}

TEST(random_programs_are_survived)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    size_t applied = 0;
    for (int round = 0; round < 20000; round++) {
        u8 program[24];
        for (size_t i = 0; i < sizeof program; i++)
            program[i] = (u8)g_rand_int_range(random, 0, i % 3 ? 24 : 256);
        struct registers caller;
        applied +=
            caller_at((struct bytes){program, round % sizeof program}, round % 64, 4, &caller);
        u64 result = 0;
        expression_evaluate((struct bytes){program, sizeof program}, &frame, &result, &result);
    }
    assert_in_range(applied, 1000, 19000);
}

static s64 evaluate(struct bytes program)
{
    u64 result = 0;
    assert_int_equal(expression_evaluate(program, &frame, nullptr, &result), ROW_APPLIED);
    return (s64)result;
}

static enum row_outcome outcome(struct bytes program)
{
    u64 result = 0;
    return expression_evaluate(program, &frame, nullptr, &result);
}

#define EVALUATE(...) evaluate(BYTES(__VA_ARGS__))

TEST(expression_operands)
{
    assert_int_equal(EVALUATE(DW_OP_const1u, 0xff), 255);
    assert_int_equal(EVALUATE(DW_OP_const1s, 0xff), -1);
    assert_int_equal(EVALUATE(DW_OP_const2u, 0, 0x80), 0x8000);
    assert_int_equal(EVALUATE(DW_OP_const2s, 0, 0x80), -0x8000);
    assert_int_equal(EVALUATE(DW_OP_const4u, 0xfe, 0xff, 0xff, 0xff), 0xfffffffe);
    assert_int_equal(EVALUATE(DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff), -2);
    assert_int_equal(EVALUATE(DW_OP_const8u, 1, 0, 0, 0, 0, 0, 0, 1), 0x100000000000001);
    assert_int_equal(EVALUATE(DW_OP_constu, 0x80, 1), 128);
    assert_int_equal(EVALUATE(DW_OP_consts, 0x80, 0x7f), -128);
    assert_int_equal(EVALUATE(DW_OP_addr, 1, 0, 0, 0, 0, 0, 0, 0), 0x101);
    assert_int_equal(EVALUATE(DW_OP_bregx, REG_BX, MINUS_ONE), 4);
    assert_int_equal(EVALUATE(DW_OP_breg6, 8, DW_OP_deref_size, 2), 0x2211);
}

TEST(expression_operators)
{
    static const struct {
        u8 op;
        s64 result; /* for -7 and 2 */
    } cases[] = {
        {DW_OP_plus, -5}, {DW_OP_minus, -9}, {DW_OP_mul, -14}, {DW_OP_div, -3},
        {DW_OP_mod, 1},   {DW_OP_and, 0},    {DW_OP_or, -5},   {DW_OP_xor, -5},
        {DW_OP_shl, -28}, {DW_OP_shra, -2},  {DW_OP_lt, 1},    {DW_OP_shr, 0x3ffffffffffffffe},
        {DW_OP_le, 1},    {DW_OP_gt, 0},     {DW_OP_ge, 0},    {DW_OP_eq, 0},
        {DW_OP_ne, 1},    {DW_OP_drop, -7},  {DW_OP_over, -7}, {DW_OP_swap, -7},
        {DW_OP_dup, 2},   {DW_OP_neg, -2},   {DW_OP_not, -3},  {DW_OP_nop, 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(EVALUATE(DW_OP_const1s, (u8)-7, DW_OP_lit2, cases[i].op), cases[i].result);
    assert_int_equal(EVALUATE(DW_OP_const1s, (u8)-7, DW_OP_abs), 7);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_pick, 2), 1);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 2);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), 3);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2), 1);
    assert_int_equal(
        EVALUATE(DW_OP_lit9, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, (u8)-6, 0xff), 0);
}

TEST(expression_failures)
{
    assert_int_equal(outcome(BYTES(DW_OP_breg15, 0)), ROW_NEEDS_REGISTER);
    assert_int_equal(outcome(BYTES(DW_OP_lit0, DW_OP_deref)), ROW_NEEDS_MEMORY);
    assert_int_equal(outcome(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div)), ROW_INVALID);
    assert_int_equal(outcome(BYTES(DW_OP_plus)), ROW_INVALID);
    assert_int_equal(outcome(BYTES(DW_OP_skip, (u8)-3, 0xff)), ROW_INVALID);
    assert_int_equal(outcome(BYTES(DW_OP_lit0, DW_OP_skip, (u8)-4, 0xff)), ROW_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cfa),
        cmocka_unit_test(the_registers),
        cmocka_unit_test(restoring),
        cmocka_unit_test(advancing),
        cmocka_unit_test(nonsense_gives_no_row),
        cmocka_unit_test(random_programs_are_survived),
        cmocka_unit_test(expression_operands),
        cmocka_unit_test(expression_operators),
        cmocka_unit_test(expression_failures),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
