/* How a recording went, in a line or in a few. */
#pragma once

#include "profile/quality.h"

#define NO_SAMPLES "This profile has no samples: its target hardly ran, or none passed the filters."

/* A new string such as "4,980 samples in 5.01 s, 99.98% whole stacks", by weight. */
char *summary_headline(const struct profile *profile, const struct quality *quality);

/* The headline, then a line for each kind of cut and loss. Each line starts with "wick: ". */
void summary_write(FILE *out, const struct profile *profile, const struct quality *quality);

/* A line, with the remedy. */
void summary_write_cut(FILE *out, const struct profile *profile, const struct cut_count *cut);
