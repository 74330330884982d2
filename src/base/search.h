/* Searching and sorting arrays of structs whose first member is a u64 address. */
#pragma once

#include <glib.h>
#include <string.h>

#include "base/types.h"

/* How many of the sorted `items` start at or below `address`. */
ALWAYS_INLINE size_t count_at_or_below(const void *items, size_t count, size_t size, u64 address)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        u64 start;
        memcpy(&start, (const u8 *)items + (low + half) * size, sizeof start);
        low += start <= address ? count - half : 0;
        count = half;
    }
    return low;
}

/* The same for a GArray of `type`. */
#define array_count_at_or_below(array, type, address) \
    count_at_or_below((array)->data, (array)->len, sizeof(type), address)

/* A stable sort, in linear time. */
void array_sort_by_address(GArray *array);

/*
 * For structs that start with a struct span: sorts them, and drops each that lies inside another.
 */
void spans_seal(GArray *array);

/* The item of a sealed array whose span has `address`, or nullptr. */
void *spans_find(const GArray *array, u64 address);
