/* Times are nanoseconds. Samples and mapping records share CLOCK_MONOTONIC. */
#pragma once

#include <time.h>

#include "base/types.h"

constexpr u64 MILLISECOND = 1000000ULL;
constexpr u64 SECOND = 1000000000ULL;
constexpr u64 FOR_EVER = ~0ULL;

static inline u64 nanoseconds_of(struct timespec time)
{
    return (u64)time.tv_sec * SECOND + (u64)time.tv_nsec;
}

static inline struct timespec timespec_of(u64 time)
{
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

static inline u64 clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

static inline u64 clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
