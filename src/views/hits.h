/* A trace as text: a line for each hit, or calls indented by depth. */
#pragma once

#include "probe/calls.h"
#include "probe/hit_stacks.h"

struct hit_log {
    FILE *out;
    u64 start_time;
    u64 min_duration; /* if not 0, only calls that took as long show */
    bool is_flow, has_arguments;
    struct hit_stacks *stacks; /* or nullptr */
};

void hit_log_begin(const struct hit_log *log);
void hit_log_write(const struct hit_log *log, const struct trace_event *event);
