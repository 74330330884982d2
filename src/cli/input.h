/* The FILE operand of the commands that read a profile. */
#pragma once

#include "cli/naming.h"

#define DEFAULT_RECORDING "profile.wick"

struct input {
    const char *path; /* borrowed from the operands */
    char **debug_directories;
    GOptionEntry options[2];
};

/* Points `options` at the members. */
void input_init(struct input *input);
void input_clear(struct input *input);
#define auto_input __attribute__((cleanup(input_clear))) struct input

/* Takes the one file that the operands name, or the default. */
bool input_finish(struct input *input, const struct operands *operands, GError **error);

/* Reads the profile, names it as well as can be done here, and says on stderr if it is damaged. */
struct profile *input_load(const struct input *input, GError **error);
