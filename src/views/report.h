/* Where the time went, as text. */
#pragma once

#include "profile/calltree.h"

struct report_options {
    size_t width; /* that no line may exceed; SIZE_MAX for none */
    guint height; /* the most functions to list */
    bool has_colour;
    double min_percent; /* of the total, below which a row is left out */
};

/*
 * For stdout: plain and whole in a pipe; fitted to a terminal, and in colour unless NO_COLOR is
 * set.
 */
struct report_options report_options_for_stdout(void);

/* Functions by their own weight. */
void report_write_functions(FILE *out, const struct calltree *tree,
                            const struct report_options *options);

/* The call tree, indented, each function's heaviest callee first. */
void report_write_tree(FILE *out, const struct calltree *tree,
                       const struct report_options *options);

/* The same for a tree that is reversed, where each function's callers follow it. */
void report_write_callers(FILE *out, const struct calltree *tree,
                          const struct report_options *options);

/* What the reports share. */

/* A line that is clipped to the width. It may start with a newline. */
void report_put_line(FILE *out, const char *text, const struct report_options *options);
/* The last column and the newline, after `used` columns. */
void report_put_name(FILE *out, const char *name, size_t used,
                     const struct report_options *options);
/* A column of nine, which is the hotter the greater the share. */
void report_put_percent(FILE *out, u64 part, u64 whole, const struct report_options *options);

enum {
    PERCENT_WIDTH = 9
};
