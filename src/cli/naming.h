/* What the commands that name addresses share: --debug-dir, and waiting for downloads. */
#pragma once

#include "cli/cli.h"
#include "pipeline/late_names.h"

/* The option, which fills a char** that the caller frees with g_strfreev(). */
#define DEBUG_DIR_OPTION(directories)                  \
    {"debug-dir",                                      \
     0,                                                \
     0,                                                \
     G_OPTION_ARG_FILENAME_ARRAY,                      \
     (directories),                                    \
     "Look for debug files here too; may be repeated", \
     "DIR"}

/* Waits for the downloads that the profile needs, showing their progress, and applies all names. */
void naming_complete(struct late_names *names, struct profile *profile, bool is_quiet);
