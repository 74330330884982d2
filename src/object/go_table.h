/*
 * The table of functions that every Go program has, stripped or not: .gopclntab, of Go 1.18 and
 * later. It never changes once built. Addresses are link-time addresses.
 */
#pragma once

#include "object/object.h"

/* Borrows `object`, and copies the table. nullptr if the file has none that is known. */
struct go_table *go_table_new(const struct object *object, Elf *elf);
DECLARE_DESTRUCTOR(go_table)

/* What the table gives for each address of a function. */
enum go_series {
    GO_FRAME_SIZE, /* from the stack pointer up to the return address */
    GO_FILE,
    GO_LINE,
    GO_INLINED_CALL, /* its number, or -1 */
    GO_SERIES_COUNT,
};

struct go_function {
    struct span span; /* with the padding after it */
    const char *name; /* lives as long as the table */
    u64 recovery;     /* where it resumes after a panic, or 0 */
    bool is_top_frame, writes_sp;
    /* private */
    u32 series[GO_SERIES_COUNT];
    u32 first_file, inlined_calls;
};

/* The index of the function that has the address, or else of the next. */
u32 go_table_index(const struct go_table *table, u64 address);
/* False past the last. */
bool go_table_function(const struct go_table *table, u32 index, struct go_function *function);
bool go_table_find(const struct go_table *table, u64 address, struct go_function *function);

struct go_values {
    struct span span; /* where `value` holds */
    s32 value;
    /* private */
    struct cursor cursor;
};

struct go_values go_values_begin(const struct go_table *table, const struct go_function *function,
                                 enum go_series series);
bool go_values_next(struct go_values *values);

/* -1 if there is none. */
s32 go_value_at(const struct go_table *table, const struct go_function *function,
                enum go_series series, u64 address);

/* nullptr if it is not known. */
const char *go_file_at(const struct go_table *table, const struct go_function *function,
                       u64 address);

/*
 * The name of the innermost call that is inlined at `address`, which moves to the place of that
 * call; or nullptr.
 */
const char *go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                               u64 *address);
