/*
 * Chooses how much of a stack perf copies. A record takes that much of the ring even for a shallow
 * stack, but a smaller copy saves nothing else. So the size comes down only when the ring is in
 * danger, no further than nearly all stacks need, and goes up again once stacks outgrow it.
 */
#pragma once

#include "engines/perf/readings.h"

enum {
    COPY_SIZES = 3
};

/* From the largest that perf takes down. */
extern const u32 copy_sizes[COPY_SIZES];

struct sizer {
    u32 level; /* an index into copy_sizes */
    /* private */
    u32 seen, exceeding[COPY_SIZES]; /* of the latest samples */
    u64 last_danger;
};

void sizer_see(struct sizer *sizer, const struct reading *sample);

/* `fullest` is how many of a ring's `size` bytes were in use. */
void sizer_adjust(struct sizer *sizer, size_t fullest, size_t size, u64 time);
