/* Records a target, from its launch to the summary. */
#pragma once

#include "cli/target.h"
#include "profile/quality.h"
#include "sinks/periods.h"

struct recorded {
    /* nullptr if nothing was recorded. The samples are there only for a view. */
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

struct recorder;

/* A live view, in place of the status line. */
struct onlooker {
    int fd; /* readable when it has input */
    void *context;
    /* Ten times a second. The profile's samples from index `first` on are new. */
    void (*update)(void *context, struct profile *profile, const struct quality *quality,
                   guint first, bool is_sampling);
    /* Takes its input, and says whether the recording is to go on. */
    bool (*listen)(void *context, struct recorder *recorder);
    /* Gives the terminal back, until the next update. */
    void (*step_aside)(void *context);
    /* Adds a pointer to each id of a stack that it keeps. */
    void (*list_stacks)(void *context, GPtrArray *ids);
};

/* Makes the file a finished recording of all that has happened so far. It goes on growing. */
void recorder_checkpoint(struct recorder *recorder);

struct record_plan {
    const char *path;                     /* or nullptr */
    const char *view;                     /* the file that the caller will draw, or nullptr */
    const struct onlooker *onlooker;      /* or nullptr */
    const struct period_options *periods; /* or nullptr */
};

/* It prints its own errors. */
struct recorded record_target(const struct target *target, const struct record_plan *plan);

/* Waits for the command if it still runs, and gives the status for wick to exit with. */
int recorded_finish(struct recorded *recorded, const struct target *target);

/* The same, but a command that still runs is sent SIGTERM, and its dying of that is no failure. */
int recorded_end(struct recorded *recorded);
