/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Integer types that mean the same to the host and to the BPF programs. */
#pragma once

#include <linux/types.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The addresses from `start` up to, and without, `end`. */
struct span {
    u64 start, end;
};

ALWAYS_INLINE bool span_has(struct span span, u64 address)
{
    return address >= span.start && address < span.end;
}
