/* Where the caller's frame is on the Haskell stack, for code that has been caught anywhere. */
#pragma once

#include "unwind/runtime.h"

struct ghc_top {
    s32 frame;    /* how far above rbp the search for it starts */
    s32 c_pushes; /* how far rsp is below its place in Haskell code, as it is around a call of C */
};

/* False if the code returns as C does. `is_c` says which addresses are known not to be Haskell. */
bool ghc_find_top(struct text *text, u64 pc, bool (*is_c)(const void *context, u64 address),
                  const void *context, struct ghc_top *top);
