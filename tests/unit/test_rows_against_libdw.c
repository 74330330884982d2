/* Every row of four large libraries, against libdw's reading of the same tables. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "harness.h"
#include "object/sections.h"
#include "unwind/rows.h"

/* A location as libdw states it, in the terms of a register_rule. Other expressions stay opaque. */
static struct register_rule rule_from_libdw(Dwarf_Frame *frame, int reg)
{
    Dwarf_Op space[3], *ops = nullptr;
    size_t count = 0;
    assert_int_equal(dwarf_frame_register(frame, reg, space, &ops, &count), 0);
    if (!count)
        return (struct register_rule){.kind = ops ? REGISTER_UNDEFINED : REGISTER_SAME};
    if (ops[0].atom == DW_OP_regx)
        return (struct register_rule){REGISTER_VALUE, (u8)ops[0].number, 0};

    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    struct register_rule rule = {is_value ? REGISTER_VALUE : REGISTER_SAVED, BASE_CFA, 0};
    assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
    count -= 1 + is_value;
    if (count == 1 && ops[1].atom >= DW_OP_breg0 && ops[1].atom <= DW_OP_breg31)
        rule.base = (u8)(ops[1].atom - DW_OP_breg0);
    else if (count > 1 || (count && ops[1].atom != DW_OP_plus_uconst))
        return (struct register_rule){.kind = is_value ? REGISTER_VALUE_EXPRESSION
                                                       : REGISTER_SAVED_EXPRESSION};
    rule.offset = count ? (s32)ops[1].number : 0;
    return rule;
}

static void compare_register(Dwarf_Frame *frame, const struct row *row, u8 reg)
{
    struct register_rule ours = row->registers[reg], theirs = rule_from_libdw(frame, reg);
    /* Where the table is silent, libdw applies its own idea of the ABI. */
    if (ours.kind == REGISTER_SAME) {
        assert_true(theirs.kind == REGISTER_SAME || theirs.kind == REGISTER_UNDEFINED ||
                    (reg == REG_SP && theirs.kind == REGISTER_VALUE && !theirs.offset));
        return;
    }
    assert_int_equal(ours.kind, theirs.kind);
    if (ours.kind == REGISTER_SAVED || ours.kind == REGISTER_VALUE) {
        assert_int_equal(ours.base, theirs.base);
        assert_int_equal(ours.offset, theirs.offset);
    }
}

static void compare_cfa(Dwarf_Frame *frame, const struct row *row)
{
    Dwarf_Op *ops = nullptr;
    size_t count = 0;
    assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
    if (row->cfa.kind == CFA_REGISTER) {
        assert_true(count == 1 && ops[0].atom == DW_OP_bregx);
        assert_int_equal(ops[0].number, row->cfa.reg);
        assert_int_equal(ops[0].number2, row->cfa.offset);
    } else if (row->cfa.kind == CFA_INDIRECT) {
        assert_true(count >= 2 && ops[1].atom == DW_OP_deref);
        assert_int_equal(ops[0].atom, DW_OP_breg0 + row->cfa.reg);
        assert_int_equal(ops[0].number, row->cfa.slot);
        assert_int_equal(count == 3 ? ops[2].number : 0, row->cfa.addend);
    } else {
        assert_int_equal(row->cfa.kind, CFA_EXPRESSION);
        struct bytes expression = row_expression(row, row->cfa.slot);
        for (size_t i = 0; i < count; i++) {
            assert_true(ops[i].offset < expression.size);
            assert_int_equal(expression.data[ops[i].offset], ops[i].atom);
        }
    }
}

static void compare_row(Dwarf_CFI *oracle, const struct rows *rows)
{
    Dwarf_Frame *frame = nullptr;
    Dwarf_Addr end = 0;
    bool is_signal = false;
    assert_int_equal(dwarf_cfi_addrframe(oracle, rows->span.start, &frame), 0);
    assert_int_equal(dwarf_frame_info(frame, nullptr, &end, &is_signal), REG_PC);
    assert_int_equal(end, rows->span.end);
    assert_int_equal(is_signal, rows->row.is_signal_frame);
    compare_cfa(frame, &rows->row);
    for (int reg = 0; reg < REG_COUNT; reg++)
        compare_register(frame, &rows->row, (u8)reg);
    free(frame);
}

static size_t count_fdes_by_libdw(Elf *elf)
{
    Elf_Data *data = elf_getdata(section_by_name(elf, ".eh_frame").handle, nullptr);
    const unsigned char *ident = (const unsigned char *)elf_getident(elf, nullptr);
    size_t count = 0;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0; dwarf_next_cfi(ident, data, true, offset, &offset, &entry) == 0;) {
        /* These libraries state an FDE's start and length in four bytes each. */
        u32 length = 0;
        if (!dwarf_cfi_cie_p(&entry))
            memcpy(&length, entry.fde.start + 4, sizeof length);
        count += length != 0;
    }
    return count;
}

static void compare_library(const char *pattern)
{
    owned(binary) binary = open_system_binary(pattern);
    g_autoptr(Elf) elf = object_begin_elf(binary->sources.file.object);
    Dwarf_CFI *oracle = dwarf_getcfi_elf(elf);
    size_t fde_count = 0, row_count = 0;
    struct fde fde;
    for (struct cfi_range range = all_fdes(binary); cfi_range_next(&range, &fde); fde_count++) {
        struct rows rows;
        u64 covered = fde.span.start;
        for (rows_begin(&rows, &fde); rows_next(&rows); covered = rows.span.end, row_count++)
            compare_row(oracle, &rows);
        assert_int_equal(covered, fde.span.end);
    }
    dwarf_cfi_end(oracle);
    assert_int_equal(fde_count, count_fdes_by_libdw(elf));
    print_message("%zu rows of %zu FDEs agree\n", row_count, fde_count);
}

TEST(libc)
{
    compare_library(SYSTEM_LIBRARY("libc.so.6"));
}

TEST(dynamic_loader)
{
    compare_library(SYSTEM_LIBRARY("ld-linux-x86-64.so.2"));
}

TEST(libstdcxx)
{
    compare_library(SYSTEM_LIBRARY("libstdc++.so.6"));
}

TEST(libllvm)
{
    compare_library(SYSTEM_LIBRARY("libLLVM-*.so.1"));
}

TEST(scanning_finds_what_the_header_lists)
{
    owned(binary) binary = open_system_binary(SYSTEM_LIBRARY("libc.so.6"));
    struct fde listed, scanned;
    struct cfi_range range = all_fdes(binary);
    assert_true(cfi_range_next(&range, &listed));
    owned(cfi) headless = cfi_new(&(struct cfi_sections){.eh_frame = *listed.section});
    do {
        assert_true(cfi_find(headless, listed.span.end - 1, &scanned));
        assert_ptr_equal(scanned.instructions.at, listed.instructions.at);
    } while (cfi_range_next(&range, &listed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc),
        cmocka_unit_test(dynamic_loader),
        cmocka_unit_test(libstdcxx),
        cmocka_unit_test(libllvm),
        cmocka_unit_test(scanning_finds_what_the_header_lists),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
