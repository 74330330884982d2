/* Where the running kernel's code lies. */
#pragma once

#include "base/types.h"

/* The address at which it starts, from /proc/kallsyms; 0 if kptr_restrict hides it. */
u64 kallsyms_base(void);

/* Whether an address is in the kernel proper, as opposed to a module or a BPF program. */
bool kallsyms_is_core(u64 base, u64 address);
