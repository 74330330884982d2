/* The running kernel's function names, from /proc/kallsyms. One thread at a time may use them. */
#pragma once

#include "base/scope.h"
#include "base/types.h"

/* Where the kernel's code starts, which is quick to find; 0 if kptr_restrict hides it. */
u64 kallsyms_base(void);

/* Whether an address is in the kernel proper, as opposed to a module or a BPF program. */
bool kallsyms_is_core(u64 base, u64 address);

/* What tells this boot from any other, as a new string; "" if unknown. */
char *kallsyms_boot_id(void);

/* Reads the kernel proper's names. The kernel takes tens of milliseconds to list them. */
struct kallsyms *kallsyms_new(void);
DECLARE_DESTRUCTOR(kallsyms)

/* Modules and BPF programs come and go: this has the next lookup of one read them again. */
void kallsyms_expire(struct kallsyms *kallsyms);

/* The function at `address`, or NULL. The name is valid until the next call. */
const char *kallsyms_name(struct kallsyms *kallsyms, u64 address);
