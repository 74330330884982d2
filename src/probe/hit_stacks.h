/* The whole stack at a hit, from the same unwinder and names as a sample's. */
#pragma once

#include "engines/bpf/spills.h"
#include "engines/selection.h"
#include "probe/bpf/protocol.h"

/* Borrows `selection`, and copies the options. */
struct hit_stacks *hit_stacks_new(const struct selection *selection,
                                  const struct pipeline_options *options, GError **error);
DECLARE_DESTRUCTOR(hit_stacks)

/* Reads the kernel's records of mappings, which must be done every so often. */
void hit_stacks_tend(struct hit_stacks *stacks, u64 drained_until);

/* A stack of hit_stacks_profile(), with all its names. */
u32 hit_stacks_walk(struct hit_stacks *stacks, const struct hit_record *record,
                    const struct spill *spill);
const struct profile *hit_stacks_profile(const struct hit_stacks *stacks);
