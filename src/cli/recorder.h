/* Runs a target and records it, from launch to summary. */
#pragma once

#include "cli/target.h"
#include "profile/quality.h"

struct recorded {
    int status; /* for wick to exit with */
    /* NULL if the command never ran. The samples are there only for a view. */
    struct profile *profile;
    struct quality *quality;
    bool is_written;
};

void recorded_clear(struct recorded *recorded);
#define auto_recorded __attribute__((cleanup(recorded_clear))) struct recorded

/* It prints its own errors. `view` is the file that the caller will draw, or NULL. */
struct recorded record_target(const struct target *target, const char *path, const char *view);
