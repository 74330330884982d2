/* Runs a trace, from the launch of its target to its closing tables. */
#pragma once

#include "cli/target.h"
#include "probe/plan.h"

struct trace_request {
    gboolean counts, is_flow, has_stats, has_arguments, has_stacks;
    u64 min_duration;
    char *log, *recording; /* paths, or nullptr */
};

/* Whether each hit is printed. */
static inline bool trace_prints_hits(const struct trace_request *request)
{
    return request->is_flow || request->has_arguments || request->has_stacks ||
           !(request->counts || request->has_stats || (request->recording && !request->log));
}

/* Whether each hit leaves the kernel. */
static inline bool trace_streams_hits(const struct trace_request *request)
{
    return trace_prints_hits(request) || (request->recording && !request->counts);
}

/*
 * The plan has the files that are known beforehand. It prints its own errors, and returns the exit
 * status.
 */
int trace_target(const struct target *target, const struct trace_request *request,
                 struct plan *plan);
