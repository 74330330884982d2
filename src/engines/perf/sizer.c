#include "engines/perf/sizer.h"

#include "base/clock.h"

/* After this long without danger, a single clipped stack is reason enough for a larger copy. */
constexpr u64 CALM = 2 * SECOND;

enum {
    MEMORY = 256,   /* samples */
    TOLERATED = 10, /* one stack in this many may be clipped, to save others from being lost */
};

const u32 copy_sizes[COPY_SIZES] = {65528, 20480, 8192};

void sizer_see(struct sizer *sizer, const struct reading *sample)
{
    int halvings = ++sizer->seen > MEMORY;
    sizer->seen >>= halvings;
    for (u32 level = 0; level < COPY_SIZES; level++) {
        sizer->exceeding[level] >>= halvings;
        sizer->exceeding[level] += sample->stack_size >= copy_sizes[level];
    }
}

static bool suffices(const struct sizer *sizer, u32 level)
{
    return sizer->exceeding[level] * TOLERATED <= sizer->seen;
}

void sizer_adjust(struct sizer *sizer, size_t fullest, size_t size, u64 time)
{
    if (fullest > size / 2) {
        sizer->last_danger = time;
        while (sizer->level + 1 < COPY_SIZES && suffices(sizer, sizer->level + 1))
            sizer->level++;
    }
    bool is_calm = time - sizer->last_danger > CALM;
    /* A clipped copy does not tell how deep its stack is, so the count starts afresh at the top. */
    if (sizer->level && sizer->exceeding[sizer->level] &&
        (is_calm || !suffices(sizer, sizer->level)))
        *sizer = (struct sizer){.last_danger = sizer->last_danger};
}
