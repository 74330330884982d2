/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rule table: one block of memory that user space writes and the kernel's walker reads. This
 * header, with the lookup, is compiled for both.
 *
 *   generation -> spaces[] -> ranges[] -> a file's directory -> a page's rows -> rules[]
 *
 * A generation names one state of one process's mappings. Directories and rows belong to a file, so
 * all processes share them. An entry is complete before anything points to it, and then never
 * changes. When a part is full, the whole table is emptied; `epoch` is odd meanwhile and differs
 * afterwards, which tells a reader to discard what it found and what it has cached.
 */
#pragma once

#include "unwind/rule.h"

/* The counts are powers of two, so that a mask proves an index safe to the verifier. */
enum {
    TABLE_SPACES = 1 << 12,
    TABLE_RANGES = 1 << 13,
    TABLE_RULES = 1 << 14,
    TABLE_VETTED = 1 << 14,
    TABLE_WORDS = 1 << 21,
    TABLE_PAGE_BITS = 16,
    TABLE_PAGE = 1 << TABLE_PAGE_BITS,
};

/* Rule 0 is RULE_NONE. A lookup adds RULE_ID_VETTED to the id of a rule that is not the CFI's. */
enum {
    RULE_ID_FRAME_POINTER = 1,
    RULE_ID_MASK = 0xffff,
    RULE_ID_VETTED = 1 << 16,
};

struct code_range {
    u64 start, end;
    u64 origin;    /* the run-time address of the file's page 0 */
    u32 directory; /* in words[]: for each page, the index of its first row and its row count */
    u32 pages;     /* 0 for generated code */
};

struct rule_table {
    u64 epoch;
    /* generation << 32 | first range << 16 | range count, at the generation's low bits */
    u64 spaces[TABLE_SPACES];
    struct code_range ranges[TABLE_RANGES];
    struct rule rules[TABLE_RULES];
    /*
     * Rules for single addresses, which overrule the rows: place << 16 | rule id, in sets of two.
     */
    u64 vetted[TABLE_VETTED];
    /* Directories and rows. A row is: offset in the page << 16 | rule id. */
    u32 words[TABLE_WORDS];
};

#define TABLE_AT(array, index) (array)[(index) & (sizeof(array) / sizeof *(array) - 1)]
#define TABLE_READ(lvalue) (*(const volatile typeof(lvalue) *)&(lvalue))

/* A number for a byte of a file's code, and for whether a frame there is exact. */
ALWAYS_INLINE u64 table_place(u32 directory, u64 offset, bool is_exact)
{
    return (((u64)directory << TABLE_PAGE_BITS) + 2 * offset) | is_exact;
}

ALWAYS_INLINE u32 table_vetted_set(u64 place)
{
    return (u32)(place * 0x9e3779b97f4a7c15ULL >> 32) & (TABLE_VETTED - 2);
}

/* The id of the rule for `offset`, which counts from the file's page 0. */
ALWAYS_INLINE u32 table_find_in_file(const struct rule_table *table, u32 directory, u64 offset,
                                     bool is_exact)
{
    u64 place = table_place(directory, offset, is_exact);
    for (u32 way = 0; way < 2; way++) {
        u64 entry = TABLE_READ(TABLE_AT(table->vetted, table_vetted_set(place) + way));
        if (entry >> 16 == place)
            return (entry & RULE_ID_MASK) | RULE_ID_VETTED;
    }

    u32 page = directory + 2 * (u32)(offset >> TABLE_PAGE_BITS);
    u32 count = TABLE_READ(TABLE_AT(table->words, page + 1));
    u32 at = TABLE_READ(TABLE_AT(table->words, page));
    if (!count)
        return 0;
    u32 key = (u32)offset << 16 | RULE_ID_MASK;
    for (u32 step = 0; step < TABLE_PAGE_BITS && count > 1; step++) {
        u32 half = count / 2;
        at += TABLE_AT(table->words, at + half) <= key ? half : 0;
        count -= half;
    }
    return TABLE_AT(table->words, at) & RULE_ID_MASK;
}

/* The index of the last range that starts at or below `address`, or TABLE_RANGES. */
ALWAYS_INLINE u32 table_find_range(const struct rule_table *table, u32 generation, u64 address)
{
    u64 space = TABLE_READ(TABLE_AT(table->spaces, generation));
    u32 at = (u16)(space >> 16), count = (u16)space;
    if (space >> 32 != generation || !count)
        return TABLE_RANGES;
    for (u32 step = 0; 1U << step < TABLE_RANGES && count > 1; step++) {
        u32 half = count / 2;
        at += TABLE_AT(table->ranges, at + half).start <= address ? half : 0;
        count -= half;
    }
    return at;
}

/* The range that holds `address`, or nullptr. */
ALWAYS_INLINE const struct code_range *table_range_of(const struct rule_table *table,
                                                      u32 generation, u64 address)
{
    u32 index = table_find_range(table, generation, address);
    if (index >= TABLE_RANGES)
        return nullptr;
    const struct code_range *range = &table->ranges[index];
    return address >= range->start && address < range->end ? range : nullptr;
}

/* The id of the rule for a frame in the address space of that generation. */
ALWAYS_INLINE u32 table_find(const struct rule_table *table, u32 generation, u64 frame)
{
    bool is_exact = frame & FRAME_EXACT;
    u64 address = (frame & FRAME_ADDRESS_MASK) - !is_exact;
    const struct code_range *range = table_range_of(table, generation, address);
    if (!range)
        return 0;
    if (!range->pages)
        return RULE_ID_FRAME_POINTER | RULE_ID_VETTED;
    u64 offset = address - range->origin;
    if (offset >> TABLE_PAGE_BITS >= range->pages)
        return 0;
    return table_find_in_file(table, range->directory, offset, is_exact);
}
