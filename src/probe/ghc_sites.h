/* The places in GHC's runtime at which its events are sampled. This is a part of the plan. */
#pragma once

#include "probe/plan.h"

/* Does nothing unless the file has that runtime. */
void ghc_sites_place(struct plan *plan, struct traced_file *file);

/*
 * A failed heap check pushes a frame of the runtime's, to come back to. For a function or a thunk,
 * that frame is all that is left of the code which was allocating.
 */
enum ghc_retry {
    RETRY_NONE,
    RETRY_CLOSURE,
    RETRY_RETURN,
};

enum ghc_retry ghc_sites_retry_at(struct traced_file *file, u64 address);
