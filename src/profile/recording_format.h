/* What the writer and the reader of recordings share. docs/recording-format.md is the reference. */
#pragma once

#include "base/types.h"

#define RECORDING_MAGIC "\x89WICK\r\n\x1a"
#define CHUNK_MARK "\xc5wck"

enum {
    RECORDING_VERSION = 1,
    RECORDING_MAGIC_SIZE = sizeof RECORDING_MAGIC - 1,
    CHUNK_MARK_SIZE = sizeof CHUNK_MARK - 1,
    CHUNK_CONTENT_MAX = 64 << 20,
    COLUMNS_MAX = 10,
};

/* In the order in which they depend on each other. */
enum table {
    TABLE_STRINGS,
    TABLE_MODULES,
    TABLE_LOCATIONS,
    TABLE_FRAMES,
    TABLE_NAMINGS,
    TABLE_STACKS,
    TABLE_THREADS,
    TABLE_EVENTS,
    TABLE_SAMPLES,
    TABLE_FACTS,
    TABLE_NOTES,
    TABLE_KINDS,
};

/* How a column's numbers are turned into smaller ones, given a running number that starts at 0. */
enum coding {
    CODING_PLAIN = 'p',
    CODING_DELTA = 'd', /* the difference from the number before */
    CODING_FRESH = 'f', /* 0 for one more than the greatest so far, else the number plus 1 */
    CODING_BACK = 'b',  /* the row's own id less the number */
};

/* A letter for each column. Strings have one column of their own kind. */
static const char *const table_codings[TABLE_KINDS] = {
    [TABLE_STRINGS] = "p",        [TABLE_MODULES] = "ppp", [TABLE_LOCATIONS] = "pp",
    [TABLE_FRAMES] = "fpdb",      [TABLE_NAMINGS] = "dd",  [TABLE_STACKS] = "bf",
    [TABLE_THREADS] = "ddpp",     [TABLE_EVENTS] = "pp",   [TABLE_SAMPLES] = "ddfppp",
    [TABLE_FACTS] = "pppppppppp", [TABLE_NOTES] = "p",
};

static inline u64 coding_encode(enum coding coding, u64 number, u64 id, u64 *running)
{
    u64 before = *running;
    switch (coding) {
    case CODING_DELTA:
        *running = number;
        return (number - before) << 1 ^ (u64)((s64)(number - before) >> 63);
    case CODING_FRESH:
        *running = number > before ? number : before;
        return number == before + 1 ? 0 : number + 1;
    case CODING_BACK:
        return number ? id - number : 0;
    default:
        return number;
    }
}

static inline u64 coding_decode(enum coding coding, u64 code, u64 id, u64 *running)
{
    switch (coding) {
    case CODING_DELTA:
        return *running += code >> 1 ^ -(code & 1);
    case CODING_FRESH: {
        u64 number = code ? code - 1 : *running + 1;
        *running = number > *running ? number : *running;
        return number;
    }
    case CODING_BACK:
        return code ? id - code : 0;
    default:
        return code;
    }
}
