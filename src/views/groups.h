/* Where the time went, by something larger than a function. */
#pragma once

#include "views/report.h"

enum grouping {
    BY_FUNCTION,
    BY_FILE, /* the program or library */
    BY_SOURCE_FILE,
    BY_THREAD,
    BY_PROCESS,
};

/* `grouping` is not BY_FUNCTION. */
void groups_write(FILE *out, struct profile *profile, enum grouping grouping,
                  const struct report_options *options);
