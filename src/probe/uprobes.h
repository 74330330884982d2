/* The uprobes of one process. They belong to descriptors, so none outlives wick. */
#pragma once

#include "probe/kernel.h"

/* BPF_TRACE_UPROBE_MULTI, which came with Linux 6.6, after libbpf 1.1. */
#define UPROBE_MULTI 48

/* Borrows `kernel`. */
struct uprobes *uprobes_new(struct probe_kernel *kernel, u32 pid);
/* It waits for the kernel, for tens of milliseconds or more. Any thread may call it. */
DECLARE_DESTRUCTOR(uprobes)

/* Whether the kernel tells processes apart only by their memory, which vfork() shares. */
bool uprobes_go_by_memory(const struct probe_kernel *kernel);

/* Attaches the sites of a mapped file that are not yet. One that is refused gets a note. */
bool uprobes_update(struct uprobes *uprobes, const struct traced_file *file, GPtrArray *notes,
                    GError **error);
