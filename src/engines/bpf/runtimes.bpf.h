/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copying the stacks that Go and Haskell keep on their heaps. A process's first sample comes before
 * anything is known of its code, so they are recognised by their shapes.
 */
#pragma once

#include "engines/bpf/copying.bpf.h"
#include "unwind/ghc_stack.h"
#include "unwind/go_step.h"

enum {
    /* A machine's pointers to its system, signal and running g are all in this much of it. */
    MACHINE_HEAD = 256,
    BYTES_FOR_A_HASKELL_FRAME = 64,
    CHUNKS_MAX = 1024,
};

struct machine {
    struct copier *copier;
    u64 address, last_g;
    u64 interrupted_sp;
    u64 has_own_thread; /* and not one from libc, whose stack Go knows only roughly */
    u64 has_copied_sp;
};

/* Without a branch, so that the verifier has one path to follow. */
ALWAYS_INLINE u64 lower_in(u64 low, u64 lowest, u64 address)
{
    u64 is_within = (u64)((s64)(~(address - low) & (address - lowest)) >> 63);
    return lowest ^ ((lowest ^ address) & is_within);
}

static long copy_g(u32 index, struct machine *machine)
{
    const u64 *values = machine->copier->record.values;
    u64 g = 0, *words = machine->copier->g;
    read_word(nullptr, machine->address + (u64)index * WORD, &g);
    if (g == machine->last_g || !read_guess(words, sizeof machine->copier->g, g) ||
        words[G_MACHINE / WORD] != machine->address)
        return LOOP_GO_ON;
    machine->last_g = g;
    copy_memory(machine->copier, g, g + G_SAVED_PC + WORD);
    u64 low = words[G_STACK_LOW / WORD], high = words[G_STACK_HIGH / WORD],
        saved_sp = words[G_SAVED_SP / WORD];
    if (!index && !machine->has_own_thread) {
        copy_stack(machine->copier, saved_sp);
        return LOOP_GO_ON;
    }
    /* Any of these may be in any of the stacks. */
    u64 from = lower_in(low, high, values[REG_SP]);
    machine->has_copied_sp |= high - from;
    from = lower_in(low, lower_in(low, from, machine->interrupted_sp), saved_sp);
    from = lower_in(low, lower_in(low, from, values[REG_BP]), values[REG_12]);
    copy_memory(machine->copier, from - RED_ZONE, high);
    return LOOP_GO_ON;
}

/* Says whether the thread is Go's, and one of its stacks is the one in use. */
__noinline int copy_go_stacks(struct copier *copier, u64 interrupted_sp)
{
    if (!copier)
        return false;
    const u64 *values = copier->record.values;
    u64 pointer = copier->record.thread_pointer,
        address = go_find_machine(pointer, values[REG_14], read_word, nullptr);
    if (!address)
        return false;
    struct machine machine = {copier, address, 0, interrupted_sp, pointer - address < MACHINE_HEAD};
    copy_memory(copier, pointer - WORD, pointer);
    copy_memory(copier, address, address + MACHINE_HEAD);
    bpf_loop(MACHINE_HEAD / WORD, copy_g, &machine, 0);
    return machine.has_copied_sp != 0;
}

struct chunks {
    struct copier *copier;
    u64 sp, end;
    s64 budget;
};

ALWAYS_INLINE u64 read_chunk(u64 address, struct ghc_chunk *chunk)
{
    return read_guess(chunk, sizeof *chunk, address) ? ghc_chunk_end(address, chunk) : 0;
}

/* The first guess is in `end`. Failing that, a chunk of the usual size starts a page. */
static long find_chunk(u32 index, struct chunks *chunks)
{
    struct ghc_chunk chunk;
    u64 address =
        index ? (chunks->sp & -(u64)STACK_PAGE) - (u64)(index - 1) * STACK_PAGE : chunks->end;
    u64 end = read_chunk(address, &chunk);
    /* C code that has taken rbp for itself may have left r15 alone. */
    if (!index && end && chunks->sp - address >= end - address && end - address <= GHC_USUAL_CHUNK)
        chunks->sp = address + WORD;
    chunks->end = address < chunks->sp && chunks->sp < end ? end : 0;
    return chunks->end ? LOOP_STOP : LOOP_GO_ON;
}

static long copy_chunk([[maybe_unused]] u32 index, struct chunks *chunks)
{
    struct ghc_chunk chunk;
    u64 next = 0;
    copy_memory(chunks->copier, chunks->sp, chunks->end);
    chunks->budget -= (s64)(chunks->end - chunks->sp);
    read_word(nullptr, chunks->end - WORD, &next);
    if (chunks->budget < 0 || !(chunks->end = read_chunk(next, &chunk)))
        return LOOP_STOP;
    copy_memory(chunks->copier, next, next + sizeof chunk);
    chunks->sp = chunk.sp;
    return LOOP_GO_ON;
}

/* `limit` may be r15. If it is 0, `sp` is known to be in a Haskell stack. */
__noinline int copy_haskell_stack(struct copier *copier, u64 sp, u64 limit)
{
    if (!copier)
        return 0;
    struct chunks chunks = {copier, sp, limit - GHC_CHUNK_TO_LIMIT,
                            (s64)settings.max_depth * BYTES_FOR_A_HASKELL_FRAME};
    bpf_loop(1 + GHC_USUAL_CHUNK / STACK_PAGE, find_chunk, &chunks, 0);
    copier->haskell_sp = chunks.end ? sp : 0;
    if (chunks.end)
        bpf_loop(CHUNKS_MAX, copy_chunk, &chunks, 0);
    else if (!limit) /* it is a thread's first chunk, which is small */
        copy_memory(copier, sp, sp + STACK_PAGE);
    return 0;
}
