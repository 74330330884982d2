/* How good a profile's stacks are. */
#pragma once

#include "profile/profile.h"

struct cut_count {
    u32 reason; /* a string */
    u64 samples;
    u32 example; /* a stack whose location is the outermost one known, or 0 */
};

struct quality {
    u64 samples, complete, walked_in_kernel;
    u64 weight, complete_weight;
    GArray *cuts;             /* of struct cut_count, the most frequent first */
    GArray *samples_of_stack; /* of u64; it may be empty for an aggregate */
    u64 listed;               /* how many samples that has: all, unless stacks were dropped */
    /* private: for each stack, the stack just inside its cut, or the cut itself, or 0 */
    GArray *cut_of_stack;
};

struct quality *quality_new(void);
/* With all of a profile's samples counted. */
struct quality *quality_of(const struct profile *profile);
DECLARE_DESTRUCTOR(quality)

/* Counts the profile's samples from index `first` on. */
void quality_add(struct quality *quality, const struct profile *profile, guint first);

/* To follow the emptying of the profile's table of stacks. The counts and the cuts stay. */
void quality_drop_stacks(struct quality *quality);

/* The CPU time that the target used and that no sample stands for; 0 for other events. */
u64 quality_unsampled_time(const struct quality *quality, const struct profile *profile);
