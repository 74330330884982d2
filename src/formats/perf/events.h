#pragma once

#include "profile/profile.h"

/* An event under perf's name for it, with the unit of its periods. */
static inline u32 perf_add_event(struct profile *profile, const char *name)
{
    bool is_clock = g_str_has_prefix(name, "cpu-clock") || g_str_has_prefix(name, "task-clock");
    struct event event = {profile_add_string(profile, name)};
    event.unit = is_clock ? profile_add_string(profile, "nanoseconds") : event.name;
    return profile_add_event(profile, event);
}
