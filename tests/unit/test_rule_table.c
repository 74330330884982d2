/* The kernel's lookup and step, compiled for the host, against the full rows. */
#include "harness.h"
#include "unwind/compact.h"
#include "unwind/pager.h"
#include "unwind/rows.h"

#define BIAS 0x7f0000000000ULL

static struct rule look_up(const struct rule_table *table, u32 generation, u64 address)
{
    return TABLE_AT(table->rules, table_find(table, generation, (BIAS + address) | FRAME_EXACT));
}

static void publish(struct pager *pager, u32 generation, const struct binary *binary)
{
    struct span span = code_describe(binary->code)->span;
    struct mapped_code mappings[] = {
        {{0x1000, 0x2000}, 0, nullptr},
        {{BIAS + span.start, BIAS + span.end}, BIAS, binary->code},
    };
    pager_publish(pager, generation, mappings, G_N_ELEMENTS(mappings));
}

static void teach_row(struct pager *pager, const struct binary *binary, u64 address,
                      const struct row *row)
{
    pager_teach(pager, &(struct site){.code = binary->code,
                                      .at.pc = address,
                                      .derived = &(struct derived){.row = *row}});
}

static void assert_rule(struct rule found, const struct row *row)
{
    struct rule expected = rule_from_row(row);
    assert_memory_equal(&found, &expected, sizeof found);
}

TEST(every_row_is_found_once_its_page_is_loaded)
{
    owned(binary) binary = open_system_binary(SYSTEM_LIBRARY("libLLVM-*.so.1"));
    g_autofree struct rule_table *table = g_new0(struct rule_table, 1);
    owned(pager) pager = pager_new(table);
    publish(pager, 1, binary);
    size_t rows_seen = 0, misses = 0, exotic = 0;
    struct fde fde;
    for (struct cfi_range range = all_fdes(binary); cfi_range_next(&range, &fde);) {
        struct rows rows;
        for (rows_begin(&rows, &fde); rows_next(&rows); rows_seen++) {
            exotic += !rule_from_row(&rows.row).kind;
            for (int edge = 0; edge < 2; edge++) {
                u64 address = edge ? rows.span.end - 1 : rows.span.start;
                if (!look_up(table, 1, address).kind) {
                    misses++;
                    teach_row(pager, binary, address, &rows.row);
                }
                assert_rule(look_up(table, 1, address), &rows.row);
            }
        }
    }
    assert_true(misses < rows_seen / 1000);
    assert_true(exotic < rows_seen / 10000);
    assert_int_equal(table->epoch, 0);
}

TEST(rules_serve_only_their_generation)
{
    owned(binary) binary = open_system_binary(SYSTEM_LIBRARY("libc.so.6"));
    g_autofree struct rule_table *table = g_new0(struct rule_table, 1);
    owned(pager) pager = pager_new(table);
    u64 entry = object_entry(binary->sources.file.object);
    publish(pager, 7, binary);
    assert_int_equal(look_up(table, 7, entry).kind, RULE_NONE);
    teach_row(pager, binary, entry, &row_at_entry);
    assert_rule(look_up(table, 7, entry), &row_at_entry);
    assert_int_equal(look_up(table, 8, entry).kind, RULE_NONE);
    assert_int_equal(look_up(table, 7 + TABLE_SPACES, entry).kind, RULE_NONE);
    assert_int_equal(table_find(table, 7, 0x1800), RULE_ID_FRAME_POINTER | RULE_ID_VETTED);
    assert_int_equal(table_find(table, 7, 0x2001), 0);

    /* Overruling a row outdates the kernel's caches. */
    teach_row(pager, binary, entry, &row_with_frame_pointer);
    assert_rule(look_up(table, 7, entry), &row_with_frame_pointer);
    assert_int_equal(table->epoch, 2);
}

TEST(a_full_table_is_emptied_and_goes_on)
{
    owned(binary) binary = open_system_binary(SYSTEM_LIBRARY("libc.so.6"));
    g_autofree struct rule_table *table = g_new0(struct rule_table, 1);
    owned(pager) pager = pager_new(table);
    u64 entry = object_entry(binary->sources.file.object);
    for (u32 generation = 1; generation < 3 * TABLE_RANGES; generation++) {
        publish(pager, generation, binary);
        teach_row(pager, binary, entry, &row_at_entry);
        assert_rule(look_up(table, generation, entry), &row_at_entry);
    }
    assert_true(table->epoch >= 10 && table->epoch % 2 == 0);
}

static bool read_copy(void *stack, u64 address, u64 *value)
{
    return stack_copy_read(stack, address, WORD, value);
}

static bool steps_agree(const struct rows *rows, struct stack_copy *stack, GRand *random)
{
    u64 base = stack->pieces->address;
    struct frame_state frame = {{.known = REGS_ALL}, stack, 0};
    u64 *values = frame.registers.value;
    values[REG_PC] = rows->span.start + g_rand_int(random) % (rows->span.end - rows->span.start);
    values[REG_SP] = base + 256;
    values[REG_BP] = base + 4096;
    values[REG_BX] = base + 8192;

    struct rule rule = rule_from_row(&rows->row);
    struct rule_state state = {values[REG_PC] | FRAME_EXACT, values[REG_SP], values[REG_BP],
                               values[REG_BX]};
    if (rule.kind == RULE_ROOT || !rule_step(&rule, &state, read_copy, stack))
        return false;
    struct registers caller;
    assert_int_equal(row_apply(&rows->row, &frame, &caller), ROW_APPLIED);
    assert_int_equal(state.frame,
                     caller.value[REG_PC] | (rows->row.is_signal_frame ? FRAME_EXACT : 0));
    assert_int_equal(state.sp, caller.value[REG_SP]);
    assert_true(state.bp == caller.value[REG_BP] || (!state.bp && rule.bp_base == RULE_LOST));
    assert_true(state.bx == caller.value[REG_BX] || (!state.bx && rule.bx_base == RULE_LOST));
    return true;
}

TEST(a_compact_step_equals_a_full_one)
{
    enum {
        WORDS = 1 << 14,
        BASE = 0x100000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree u64 *words = g_new(u64, WORDS);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = BASE + WORD * (u64)g_rand_int_range(random, WORDS / 4, WORDS / 2);
    struct stack_piece piece = {BASE, {(const u8 *)words, WORDS * sizeof(u64)}};
    struct stack_copy stack = {&piece, 1};

    const char *libraries[] = {SYSTEM_LIBRARY("libc.so.6"), SYSTEM_LIBRARY("ld-linux-x86-64.so.2"),
                               SYSTEM_LIBRARY("libcrypto.so.3")};
    size_t by_kind[RULE_PLT + 1] = {};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        owned(binary) binary = open_system_binary(libraries[i]);
        struct fde fde;
        struct rows rows;
        for (struct cfi_range range = all_fdes(binary); cfi_range_next(&range, &fde);)
            for (rows_begin(&rows, &fde); rows_next(&rows);)
                by_kind[rule_from_row(&rows.row).kind] += steps_agree(&rows, &stack, random);
    }
    assert_true(by_kind[RULE_PLAIN] > 50000);
    assert_true(by_kind[RULE_INDIRECT] && by_kind[RULE_SIGNAL] && by_kind[RULE_PLT]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_is_found_once_its_page_is_loaded),
        cmocka_unit_test(rules_serve_only_their_generation),
        cmocka_unit_test(a_full_table_is_emptied_and_goes_on),
        cmocka_unit_test(a_compact_step_equals_a_full_one),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
