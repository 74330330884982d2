/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Has the kernel look up one address in kallsyms. Listing them all through /proc takes longer than
 * many recordings do, and leaves out the sizes that bound a module's or a BPF program's last
 * function.
 */
#pragma once

#include "engines/bpf/maps.bpf.h"

/* It is attached to nothing. User space runs it with the address as its argument. */
SEC("raw_tp")
int wick_name(const u64 *arguments)
{
    BPF_SNPRINTF(control.kernel_name, sizeof control.kernel_name, "%ps", arguments[0]);
    return 0;
}
