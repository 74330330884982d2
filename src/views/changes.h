/* The difference between two profiles, as text. */
#pragma once

#include "profile/difference.h"
#include "views/report.h"

/* New strings: what is compared, and as in "12.00% to 30.50%, +18.50%". */
char *changes_headline(const struct difference *difference);
char *changes_describe(const struct difference *difference, struct change_of_weight change);

/* A table of the functions that have changed, and then of those within sampling noise. */
void changes_write(FILE *out, const struct difference *difference,
                   const struct report_options *options);
