/*
 * Generated memory that holds nothing but copies of one short routine, as Python's -X perf makes
 * for its functions. They keep no frame pointer, but they never change, so their code can be
 * studied.
 */
#pragma once

#include "unwind/code.h"

/* nullptr unless the memory at `span` in the process is such. */
struct trampolines *trampolines_find(u32 pid, struct span span);
DECLARE_DESTRUCTOR(trampolines)

/* Its addresses are run-time addresses. It is read from `pid`, which may be a child by now. */
struct code *trampolines_code(struct trampolines *trampolines, u32 pid);
