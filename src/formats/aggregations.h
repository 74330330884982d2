/*
 * The counts by stack that DTrace and bpftrace print. Each stack has a line for each frame, the
 * innermost first.
 */
#pragma once

#include "formats/text_lines.h"

bool aggregations_recognise(char **first_lines);

/* Gives an aggregate profile. Each of bpftrace's maps is an event. */
struct profile *aggregations_read(struct text_lines *lines, GError **error);
