/*
 * What this machine lets this user do, and the real cause when it refuses. wick changes none of it.
 */
#pragma once

#include <linux/capability.h>
#include <linux/perf_event.h>

#include "base/error.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

enum {
    SYSCTL_ABSENT = G_MININT
};

struct access {
    int paranoid, kptr_restrict, ptrace_scope;
    bool has_seccomp_filter, has_btf;
    u64 capabilities; /* that count outside any user namespace */
    u64 memlock;      /* in bytes, or G_MAXUINT64 */
};

struct access access_read(void);

static inline bool access_has(const struct access *access, int capability)
{
    return access->capabilities >> capability & 1;
}

static inline bool access_has_perfmon(const struct access *access)
{
    return access_has(access, CAP_PERFMON) || access_has(access, CAP_SYS_ADMIN);
}

bool access_check_bpf(GError **error);

/* Each explains the errno that a failed call left, gives the remedy, and returns false. */
bool access_fail_to_find(GError **error, u32 pid);
bool access_fail_to_inspect(GError **error, u32 pid);
bool access_fail_to_trace(GError **error, u32 pid);
bool access_fail_to_load_bpf(GError **error);
bool access_fail_to_map_ring(GError **error);
/* `pid` is the thread, or 0 for wick itself, or -1 for a whole CPU. */
bool access_fail_to_open_event(GError **error, const struct perf_event_attr *attributes, pid_t pid);
