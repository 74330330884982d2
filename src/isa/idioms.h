/* Sequences of instructions that mean something to an unwinder and that no table describes. */
#pragma once

#include "isa/text.h"

enum call_kind {
    CALL_UNREADABLE,
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

/*
 * The call that ends just before `address`. Code cannot be decoded backwards, so CALL_NONE is the
 * only certain answer; where the bytes allow both kinds, it is CALL_INDIRECT.
 */
enum call_kind idiom_call_before(struct text *text, u64 address);

/* The trampoline that a signal handler returns to. */
bool idiom_is_sigreturn(struct text *text, u64 address);
/* Its system call. */
bool idiom_is_in_sigreturn(struct text *text, u64 address);

/* The offset from that trampoline's stack pointer to where the kernel saved `reg`. */
s32 idiom_signal_frame_slot(enum reg reg);

/* The trampoline that makecontext() makes a coroutine return to. */
bool idiom_is_context_start(struct text *text, u64 address);

bool idiom_is_system_call(struct text *text, u64 address);

/* The system call of clone() or clone3(), in both of whose threads the code that follows runs. */
bool idiom_is_clone_syscall(struct text *text, u64 address);

/* The jump from a PLT's head to the lazy resolver, which takes two words off the stack. */
bool idiom_is_resolver_jump(struct text *text, u64 address);

/* How far libgcc's unwinder has got with overwriting the registers that it saved by a handler's. */
enum handover {
    HANDOVER_NONE,
    HANDOVER_BEGUN,
    HANDOVER_DONE,
};

/* For `at.start` in one of the unwinder's entry points, which ends at `at.end`. */
enum handover idiom_handover(struct text *text, struct span at);

enum {
    STG_RUN_MAX = 128
};

/* The routine by which GHC's runtime enters Haskell code, and which that code leaves by. */
struct stg_run {
    struct span span;
    u64 jump;
    s32 frame_size; /* with its return address; 0 if it was not found */
};

struct stg_run idiom_find_stg_run(struct bytes code, u64 address);

/*
 * For the comparison that GHC's heap check starts with: its limit's offset from r13, or 0.
 * `address` moves past it.
 */
s32 idiom_ghc_heap_check(struct text *text, u64 *address);

/* The nearest address in `within` that looks like the set-up of a frame pointer, or 0. */
u64 idiom_last_frame_setup(struct text *text, struct span within);
