/* What reading one file may cost, so that a small one cannot take all memory, disk or time. */
#pragma once

#include "base/error.h"
#include "base/types.h"

struct budget {
    u64 taken, unpacked; /* bytes so far, for the reader to count */
    u64 memory_before;
};

struct budget budget_begin(void);

/* It makes a system call, so ask only now and then. */
bool budget_check(const struct budget *budget, GError **error);
