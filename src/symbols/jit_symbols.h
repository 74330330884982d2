/* The functions that a JIT compiler has announced. It may put several at one address in turn. */
#pragma once

#include "base/cursor.h"
#include "base/scope.h"

struct jit_line {
    u64 address;
    const char *file;
    u32 line;
};

struct jit_symbol {
    struct span span;
    struct span announced; /* at some time in this span, which includes its end */
    const char *name;
    u32 first_line, line_count;
};

/* With `may_come_late`, an announcement can be about code that has already run. */
struct jit_symbols *jit_symbols_new(bool may_come_late);
DECLARE_DESTRUCTOR(jit_symbols)

/* Lines are added in order of address, before their function. Strings are copied. */
void jit_symbols_add_line(struct jit_symbols *symbols, u64 address, const char *file, u32 line);
void jit_symbols_add(struct jit_symbols *symbols, struct span span, struct span announced,
                     struct bytes name);

struct jit_match {
    const struct jit_symbol
        *symbol; /* nullptr if none is known, or if several may have been there */
    bool is_ambiguous;
};

/* What was at `address` throughout `when`, which includes its end. Symbols never move. */
struct jit_match jit_symbols_find(const struct jit_symbols *symbols, u64 address, struct span when);

/* nullptr if the function came without lines. */
const struct jit_line *jit_symbols_line(const struct jit_symbols *symbols,
                                        const struct jit_symbol *symbol, u64 address);
