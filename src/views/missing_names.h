/* Which files' lack of names costs the most samples, and how to get them. */
#pragma once

#include "profile/quality.h"

/* A line for each of the worst few, and for each of the profile's notes, after `prefix`. */
void missing_names_write(FILE *out, const char *prefix, const struct profile *profile,
                         const struct quality *quality);
