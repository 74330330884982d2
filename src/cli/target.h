/* The TARGET of the commands that sample, and the options that go with it. */
#pragma once

#include "cli/cli.h"
#include "engines/engine.h"

#define TARGET_OPERANDS "-- COMMAND... | -p PID | --cgroup PATH | -a"

enum {
    DEFAULT_DEPTH = 4096,
    DEPTH_MAX = 131072, /* such a sample takes an eighth of the smallest ring */
};

#define MAX_DEPTH_OPTION(variable)                                                      \
    {"max-depth",      0,        0,                                                     \
     G_OPTION_ARG_INT, variable, "Keep this many of a stack's innermost frames (4096)", \
     "FRAMES"}

struct target {
    /* As they were given. */
    char **argv, **pid_lists, **debug_directories;
    char *cgroup, *engine_name, *event, *unwind, *user;
    int frequency, period, max_depth;
    double seconds, delay_seconds;
    gboolean is_machine, keeps_idle, is_quiet, cross_checks;
    GOptionEntry options[17];

    /* What target_finish() makes of them. */
    GArray *pids;
    const struct engine_kind *engine; /* nullptr for the best that works */
    const struct trigger *trigger;
    u64 duration, delay;
    bool only_frame_pointers;
};

/* Sets the defaults, and points `options` at the members. */
void target_init(struct target *target);
/* Leaves only the options with these long names, for a command that does not sample. */
void target_keep_options(struct target *target, const char *const *names);
void target_clear(struct target *target);
#define auto_target __attribute__((cleanup(target_clear))) struct target

/* Whether the command line has a TARGET at all. */
bool target_is_given(const struct target *target, const struct operands *operands);

/* Checks the parsed options, and takes the command from the operands. */
bool target_finish(struct target *target, const struct operands *operands, GError **error);

/* Fills in all of `selection` but a command's id. It fails if a process or cgroup is not there. */
bool target_select(const struct target *target, struct selection *selection, GError **error);

/* A new string: the command as a shell would take it, or what else is sampled. */
char *target_describe(const struct target *target);

/* The exit status for a failure of wick's own. */
static inline int target_failure(const struct target *target)
{
    return target->argv ? STATUS_LAUNCH_FAILURE : STATUS_FAILURE;
}
