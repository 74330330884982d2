#pragma once

#include "profile/profile.h"

/* An event under perf's name for it, with the unit of its periods. */
static inline u32 perf_add_event(struct profile *profile, const char *name)
{
    bool is_clock = g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock");
    return profile_add_named_event(profile, name, is_clock ? "nanoseconds" : name);
}
