/* What the commands share: how they are described, how they parse and how they fail. */
#pragma once

#include "base/error.h"

enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_LAUNCH_FAILURE = 125,
};

struct cli_command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *examples;
    /* `argv` starts with the command's name. Returns the exit status. */
    int (*run)(char **argv);
};

extern const struct cli_command record_command, flame_command, report_command, diff_command,
    top_command, stack_command, trace_command, export_command, info_command, doctor_command,
    symbolize_command;

struct operands {
    char **words;        /* what is neither an option nor after "--" */
    char **after_dashes; /* nullptr if there is no "--" */
};

void operands_clear(struct operands *operands);
#define auto_operands __attribute__((cleanup(operands_clear))) struct operands

#define TABLES(...) ((const GOptionEntry *const[]){__VA_ARGS__, nullptr})

#define MIN_PERCENT_OPTION(variable)                          \
    {"min-percent",                                           \
     0,                                                       \
     0,                                                       \
     G_OPTION_ARG_DOUBLE,                                     \
     variable,                                                \
     "Leave out what is smaller (0.5 on a terminal, else 0)", \
     "PERCENT"}

/* Parses the options of some TABLES(). It prints the help and exits if asked to. */
bool cli_parse(const struct cli_command *command, char **argv, const GOptionEntry *const *tables,
               struct operands *operands, GError **error);

/* Sets `index` to the place of `value` among `choices`, which end in nullptr; to 0 if it is
 * nullptr. */
bool cli_choose(const char *option, const char *value, const char *const *choices, int *index,
                GError **error);

bool cli_check_range(const char *option, int value, int max, GError **error);
bool cli_check_min_percent(double percent, GError **error);
bool cli_parse_pid(const char *text, u32 *pid, GError **error);

/* wick holds many files open. Call it once a command has been forked, which keeps its own limit. */
void cli_raise_file_limit(void);

/* Prints a line to stderr, after "wick: ". */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Both print the error and return the exit status. */
int cli_fail(const GError *error, int status);
int cli_misused(const struct cli_command *command, const GError *error);
