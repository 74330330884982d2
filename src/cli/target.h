/* The TARGET of the commands that sample, and the options that go with it. */
#pragma once

#include "cli/cli.h"

struct target {
    char **argv, **debug_directories;
    int frequency, max_depth;
    char *engine, *event, *unwind, *user;
    gboolean is_quiet, cross_checks;
    bool only_frame_pointers;
    GOptionEntry options[10];
};

/* Sets the defaults, and points `options` at the members. */
void target_init(struct target *target);
void target_clear(struct target *target);
#define auto_target __attribute__((cleanup(target_clear))) struct target

/* Checks the parsed options, and takes the command from the operands. */
bool target_finish(struct target *target, const struct operands *operands, GError **error);

/* The command as a shell would take it, as a new string. */
char *target_describe(const struct target *target);
