/* Records a target, from its launch to the summary. */
#pragma once

#include "cli/target.h"
#include "profile/quality.h"

struct recorded {
    /* NULL if nothing was recorded. The samples are there only for a view. */
    struct profile *profile;
    struct quality *quality;
    bool is_written;
    int failure; /* the status for wick to exit with, should it fail from here on */

    /* private */
    int status;
    struct command *running; /* a command that has outlasted -d */
};

void recorded_clear(struct recorded *recorded);
#define auto_recorded __attribute__((cleanup(recorded_clear))) struct recorded

/* It prints its own errors. `view` is the file that the caller will draw, or NULL. */
struct recorded record_target(const struct target *target, const char *path, const char *view);

/* Waits for the command if it still runs, and gives the status for wick to exit with. */
int recorded_finish(struct recorded *recorded, const struct target *target);
