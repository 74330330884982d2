/* Rows derived from machine code, against the CFI that compilers wrote for the same code. */
#include "harness.h"
#include "unwind/rows.h"

struct tally {
    size_t sites, refuted, derived, compared, wrong, wrong_and_certain;
};

static void check_site(struct text *text, const struct fde *fde, struct position at,
                       struct tally *tally)
{
    struct row row;
    struct derived derived;
    if (!rows_find(fde, at.pc - at.is_in_call, &row) || row_is_root(&row))
        return;
    tally->sites++;
    if (derive_refutation(text, fde, &row, at, &derived)) {
        tally->refuted++;
        return;
    }
    if (!derive_without_table(text, (struct span){fde->span.start, ~0ULL}, at, &derived))
        return;
    tally->derived++;
    const struct cfa_rule *ours = &derived.row.cfa;
    if (ours->kind != CFA_REGISTER || row.cfa.kind != CFA_REGISTER || ours->reg != row.cfa.reg)
        return;
    tally->compared++;
    tally->wrong += ours->offset != row.cfa.offset;
    tally->wrong_and_certain += ours->offset != row.cfa.offset && derived.is_certain;
}

static struct tally check_library(const char *pattern, int one_in)
{
    owned(binary) binary = open_system_binary(pattern);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct text text;
    text_init(&text, object_text(binary->sources.file.object));
    struct tally tally = {};
    struct fde fde;
    for (struct cfi_range range = all_fdes(binary); cfi_range_next(&range, &fde);) {
        struct instruction instruction;
        for (u64 at = fde.span.start; at < fde.span.end && text_decode(&text, at, &instruction);
             at += instruction.length) {
            bool is_call = instruction.flow == FLOW_CALL;
            if (!instruction.is_padding && g_rand_int_range(random, 0, one_in) == 0)
                check_site(&text, &fde,
                           (struct position){is_call ? at + instruction.length : at, is_call},
                           &tally);
        }
    }
    print_message("%zu sites: %zu refuted, %zu derived, %zu compared, %zu wrong\n", tally.sites,
                  tally.refuted, tally.derived, tally.compared, tally.wrong);
    assert_true(tally.derived > tally.sites * 9 / 10);
    assert_true(tally.compared > tally.derived * 9 / 10);
    assert_int_equal(tally.wrong_and_certain, 0);
    return tally;
}

TEST(c_code)
{
    struct tally tally = check_library(SYSTEM_LIBRARY("ld-linux-x86-64.so.2"), 2);
    assert_int_equal(tally.refuted, 0);
    assert_int_equal(tally.wrong, 0);
}

TEST(code_with_exceptions)
{
    /* A landing pad that ends in _Unwind_Resume can run on into the next: those stay in doubt. */
    struct tally tally = check_library(SYSTEM_LIBRARY("libstdc++.so.6"), 12);
    assert_int_equal(tally.refuted, 0);
    assert_true(tally.wrong < tally.compared / 50);
}

TEST(code_with_assembly)
{
    /* Two of glibc's multiplication routines push registers and do not say so. */
    struct tally tally = check_library(SYSTEM_LIBRARY("libc.so.6"), 12);
    assert_true(tally.refuted < tally.sites / 1000);
    assert_true(tally.wrong < tally.compared / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_code),
        cmocka_unit_test(code_with_exceptions),
        cmocka_unit_test(code_with_assembly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
