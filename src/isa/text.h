/* Machine code by address, fetched a window at a time from wherever its owner keeps it. */
#pragma once

#include "isa/instruction.h"

struct text_source {
    /* Copies up to `size` bytes of code at `address`, and returns how many there were. */
    size_t (*read)(const void *context, u64 address, void *buffer, size_t size);
    const void *context;
};

enum {
    TEXT_ALIGNMENT = 256,
};

struct text {
    struct text_source source;
    /* private */
    struct span window;
    u8 buffer[3 * TEXT_ALIGNMENT];
};

void text_init(struct text *text, struct text_source source);

/* Up to `size` bytes at `address`, no more than TEXT_ALIGNMENT, valid until the next request. */
struct bytes text_bytes(struct text *text, u64 address, size_t size);

/* Up to `size` bytes that end just before `address`. */
struct bytes text_bytes_before(struct text *text, u64 address, size_t size);

bool text_decode(struct text *text, u64 address, struct instruction *instruction);

/*
 * Where the routine at `within.start` ends: after the first instruction that control neither falls
 * through nor branches past. At most `within.end`.
 */
u64 text_routine_end(struct text *text, struct span within);
