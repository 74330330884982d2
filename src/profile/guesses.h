/* What another tool's file leaves unsaid about how it was sampled. */
#pragma once

#include "profile/profile.h"

/* Of samples that are in order of time: how often a thread's come while it runs, or 0. */
u64 profile_guess_frequency(const struct profile *profile);

/* For text whose counts are plainly not of samples, the weight of one; else 0. */
u64 profile_guess_quantum(const struct profile *profile);
