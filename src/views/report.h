/* Where the time went, as text. */
#pragma once

#include "profile/calltree.h"

struct report_options {
    size_t width;       /* in characters; names are clipped to fit */
    double min_percent; /* leaves out what has a smaller total */
};

/* The functions by their own weight. */
void report_write_functions(FILE *out, const struct calltree *tree,
                            const struct report_options *options);

/* The call tree from its roots, the heaviest callee first. */
void report_write_tree(FILE *out, const struct calltree *tree,
                       const struct report_options *options);
