/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A chunk of a Haskell stack, which GHC calls an StgStack. This is compiled for BPF and for the
 * host.
 */
#pragma once

#include "isa/registers.h"

/* Its words follow. Unless it is the thread's first, the last of them points to the one before. */
struct ghc_chunk {
    u64 info;
    u32 words, flags;
    u64 sp; /* as it was when the chunk was last left */
};

enum {
    /* From a chunk to the limit that Haskell code keeps in r15. */
    GHC_CHUNK_TO_LIMIT = sizeof(struct ghc_chunk) + 21UL * WORD,
    GHC_USUAL_CHUNK = 32 << 10,
};

/* Where the chunk at `address` ends, or 0 if that is not one. */
ALWAYS_INLINE u64 ghc_chunk_end(u64 address, const struct ghc_chunk *chunk)
{
    u64 start = address + sizeof *chunk, size = (u64)chunk->words * WORD;
    return chunk->sp - start <= size && chunk->words - 16 < 1 << 20 && !(chunk->sp % WORD)
               ? start + size
               : 0;
}
