/* The source lines of a function, with their samples. */
#pragma once

#include "base/error.h"
#include "views/report.h"

/*
 * `function` is a whole name, or one without its parameters. It fails if there are no such lines.
 */
bool source_write(FILE *out, const struct profile *profile, const char *function,
                  const struct report_options *options, GError **error);
