/* Where the running kernel's code lies, and its names as /proc/kallsyms lists them. */
#pragma once

#include "base/scope.h"
#include "base/types.h"

#define KALLSYMS "/proc/kallsyms"

/* In such a list; 0 if it has none. */
u64 kallsyms_address_of(const char *path, const char *symbol);

/* The address at which it starts; 0 if kptr_restrict hides it. */
u64 kallsyms_base(void);

/* Whether an address is in the kernel proper, as opposed to a module or a BPF program. */
bool kallsyms_is_core(u64 base, u64 address);

/* Reading the list takes tens of milliseconds: now, or else when it is first needed. */
struct kallsyms *kallsyms_new(const char *path, bool reads_now);
DECLARE_DESTRUCTOR(kallsyms)

/* The function at `address`, or nullptr. The name is valid until the next call. */
const char *kallsyms_name(struct kallsyms *kallsyms, u64 address);
