/* The probes' side in the kernel: the BPF programs, the table of sites, and the uprobes. */
#pragma once

#include "engines/bpf/spills.h"
#include "probe/plan.h"

/* `spill` is nullptr without stacks, and where it found no room. */
typedef void hit_taker(void *context, const struct hit_record *record, const struct spill *spill);

/*
 * `site_count` is how many are known so far; there is room for more. It fills in the rest of
 * `settings`.
 */
struct probe_kernel *probe_kernel_new(struct trace_settings settings, u32 site_count,
                                      hit_taker *take, void *context, GError **error);
DECLARE_DESTRUCTOR(probe_kernel)

struct trace_control *probe_kernel_control(struct probe_kernel *kernel);

/* Readable when the ring of hits is filling up. */
int probe_kernel_fd(const struct probe_kernel *kernel);
void probe_kernel_drain(struct probe_kernel *kernel);
u64 probe_kernel_drained_until(const struct probe_kernel *kernel);

/* The kernel's copy of a site, with its counts; all zero if it was never attached. */
const struct site_rule *probe_kernel_rule(const struct probe_kernel *kernel,
                                          const struct probe_site *site);
u64 probe_kernel_count(const struct probe_kernel *kernel, const struct probe *probe);

struct bucket {
    u64 start, count;
};

/* From the number of a function's entry site to an array of struct bucket, in order. */
GHashTable *probe_kernel_histograms(const struct probe_kernel *kernel);

/* While a process is followed, a thread of it that maps code stops with a signal. */
void probe_kernel_follow(struct probe_kernel *kernel, u32 pid, bool follows);
/* Whether a thread's signal is that one. It answers so once. */
bool probe_kernel_take_summons(struct probe_kernel *kernel, u32 tid);

int probe_kernel_program(const struct probe_kernel *kernel);

/* Copies a site into the table, or returns false if that is full. */
bool probe_kernel_publish(struct probe_kernel *kernel, const struct probe_site *site);
