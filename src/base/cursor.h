/*
 * The bounded cursor that all foreign bytes go through.
 *
 * A read past the end yields zero and breaks the cursor for good, so a parser reads a whole record
 * and then tests `broken` once. Numbers are little-endian, as the host is.
 */
#pragma once

#include <string.h>

#include "base/types.h"

struct bytes {
    const u8 *data;
    size_t size;
};

struct cursor {
    const u8 *start, *at, *end;
    bool broken;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.data,
                           bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
    return (size_t)(cursor->at - cursor->start);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Stops the cursor where it is: cursor_offset() then says where the input broke. */
static inline void cursor_break(struct cursor *cursor)
{
    cursor->broken = true;
    cursor->end = cursor->at;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, u64 size)
{
    if (size > cursor_left(cursor)) {
        cursor_break(cursor);
        size = 0;
    }
    struct bytes bytes = {cursor->at, size};
    if (size)
        cursor->at += size;
    return bytes;
}

/* Splits off the next `size` bytes. Offsets in the part still count from the whole's start. */
static inline struct cursor cursor_part(struct cursor *cursor, u64 size)
{
    struct cursor part = cursor_over(cursor_bytes(cursor, size));
    part.start = cursor->start;
    part.broken = cursor->broken;
    return part;
}

static inline void cursor_seek(struct cursor *cursor, u64 offset)
{
    if (cursor->broken)
        return;
    cursor->at = cursor->start;
    cursor_bytes(cursor, offset);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    if (size <= cursor_left(cursor)) {
        memcpy(to, cursor->at, size);
        cursor->at += size;
    } else {
        memset(to, 0, size);
        cursor_break(cursor);
    }
}

/* An unsigned number of 1 to 8 bytes. */
static inline u64 cursor_uint(struct cursor *cursor, size_t size)
{
    u64 value = 0;
    cursor_copy(cursor, &value, size);
    return value;
}

static inline s64 cursor_int(struct cursor *cursor, size_t size)
{
    unsigned unused = (64 - 8 * (unsigned)size) % 64;
    return (s64)(cursor_uint(cursor, size) << unused) >> unused;
}

static inline u8 cursor_u8(struct cursor *cursor)
{
    return (u8)cursor_uint(cursor, 1);
}

static inline u16 cursor_u16(struct cursor *cursor)
{
    return (u16)cursor_uint(cursor, 2);
}

static inline u32 cursor_u32(struct cursor *cursor)
{
    return (u32)cursor_uint(cursor, 4);
}

static inline u64 cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

static inline u64 cursor_leb(struct cursor *cursor, bool is_signed)
{
    u64 value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        u8 byte = cursor_u8(cursor);
        value |= (u64)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift < 57)
            value |= ~0ULL << (shift + 7);
        return value;
    }
    cursor_break(cursor);
    return 0;
}

static inline u64 cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

static inline s64 cursor_sleb(struct cursor *cursor)
{
    return (s64)cursor_leb(cursor, true);
}

/* A string that ends in a zero byte; "" if it does not. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const u8 *end = cursor_left(cursor) ? memchr(cursor->at, 0, cursor_left(cursor)) : nullptr;
    if (!end) {
        cursor_break(cursor);
        return "";
    }
    return (const char *)cursor_bytes(cursor, (size_t)(end - cursor->at) + 1).data;
}
