/*
 * GHC puts an info table right before each piece of code that a closure or a stack frame points to.
 * The numbers are those of its rts/storage/ClosureTypes.h, which have held since GHC 8.2.
 */
#pragma once

#include "isa/text.h"

enum ghc_type {
    GHC_NONE,
    GHC_LAST_CLOSURE_WITH_CODE = 22, /* constructors, functions and thunks */
    GHC_SMALL_FRAME = 30,
    GHC_BIG_FRAME,
    GHC_FUNCTION_FRAME,
    GHC_UPDATE_FRAME,
    GHC_CATCH_FRAME,
    GHC_UNDERFLOW_FRAME,
    GHC_STOP_FRAME,
    GHC_FIRST_STM_FRAME = 55,
    GHC_LAST_STM_FRAME = 57,
};

struct ghc_frame {
    enum ghc_type type;
    /* In bytes, with the return address. A function frame also holds how many words it adds. */
    s32 size;
};

/*
 * The frame that returns to `address`. Its type is GHC_NONE unless a frame's table precedes that.
 */
struct ghc_frame ghc_frame_at(struct text *text, u64 address);

/* Whether a closure's code starts there. */
bool ghc_starts_procedure(struct text *text, u64 address);
