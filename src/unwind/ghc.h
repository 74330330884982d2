#pragma once

#include "unwind/runtime.h"

/*
 * The code of StgRun, through which C calls Haskell. It is empty unless this file has the runtime.
 */
struct span ghc_runtime_entry(const struct runtime *runtime);
