/* The FILE operand of the commands that read a profile. */
#pragma once

#include "cli/cli.h"
#include "profile/profile.h"

#define DEFAULT_RECORDING "profile.wick"

/* The one file that the operands name, or the default. It is borrowed from them. */
bool input_path(const struct operands *operands, const char **path, GError **error);

/* Reads the profile, names whatever lacks a name, and says on stderr if it is damaged. */
struct profile *input_load(const char *path, GError **error);
