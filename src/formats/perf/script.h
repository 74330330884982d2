/* The text of `perf script`: a heading for each sample, and then a line for each frame. */
#pragma once

#include "formats/text_lines.h"

bool perf_script_recognise(char **first_lines);

/* Without times, it gives an aggregate profile. */
struct profile *perf_script_read(struct text_lines *lines, GError **error);
