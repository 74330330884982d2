/* The FILE operand of the commands that read a profile. */
#pragma once

#include "cli/filters.h"
#include "cli/naming.h"

#define DEFAULT_RECORDING "profile.wick"

struct input {
    char **paths;                /* borrowed from the operands; nullptr for the default */
    bool keeps_events;           /* all of them, unless --event chooses; else the first is chosen */
    const char *favourite_event; /* that is chosen in place of the first, if it is there */
    char **debug_directories;
    struct filters filters;
    GOptionEntry options[2];
};

/* Points the options at the members. */
void input_init(struct input *input);
void input_clear(struct input *input);
#define auto_input __attribute__((cleanup(input_clear))) struct input

/* For a list of option tables. */
#define INPUT_OPTIONS(input) (input).filters.options, (input).options

/* Checks the filters, and takes the files that the operands name. */
bool input_finish(struct input *input, const struct operands *operands, GError **error);

/* Whether the user has led a file or another command's output into stdin. */
bool input_is_on_stdin(void);

/*
 * Reads the files, names them as well as can be done here, merges and filters them, and says what
 * is amiss.
 */
struct profile *input_load(const struct input *input, GError **error);

/* Filters a profile that came another way. */
bool input_filter(const struct input *input, struct profile *profile, GError **error);
