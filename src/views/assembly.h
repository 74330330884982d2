/* A function's machine code, with the samples at each instruction. */
#pragma once

#include "base/error.h"
#include "views/report.h"

/*
 * Shows each piece of code in which the function was sampled, inlined or not. It reads the files
 * that ran, and fails if they are gone or have changed.
 */
bool assembly_write(FILE *out, const struct profile *profile, const char *function,
                    char **debug_directories, const struct report_options *options, GError **error);
