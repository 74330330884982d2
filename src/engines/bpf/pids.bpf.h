/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ids of tasks, as a PID namespace sees them. */
#pragma once

#include "engines/bpf/kernel.bpf.h"

ALWAYS_INLINE const struct upid *id_at_level(const struct pid *pid, u32 level)
{
    return (const void *)pid + bpf_core_field_offset(pid->numbers) +
           (u64)level * bpf_core_type_size(struct upid);
}

/* The id that the struct pid at `address` has in a namespace, and how deep that is; -1 if none. */
__noinline int find_id(u64 address, u64 namespace, u32 *level_found)
{
    enum {
        LEVELS_MAX = 33
    };
    const struct pid *pid = (void *)address;
    u32 deepest = BPF_CORE_READ(pid, level);
    for (u32 level = 0; level < LEVELS_MAX; level++) {
        barrier_var(deepest); /* or clang makes one bound of the two, too subtle for Linux 6.1 */
        if (level > deepest)
            break;
        const struct upid *id = id_at_level(pid, level);
        if (BPF_CORE_READ(id, ns, ns.inum) != namespace)
            continue;
        if (level_found)
            *level_found = level;
        return BPF_CORE_READ(id, nr);
    }
    return -1;
}
