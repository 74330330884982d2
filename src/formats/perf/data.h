/* perf.data, whose samples go through wick's own unwinder and names. */
#pragma once

#include "formats/source.h"
#include "object/debugfile.h"
#include "profile/profile.h"

#define PERF_DATA_MAGIC "PERFILE2"

struct profile *perf_data_read(struct source *source, const struct debug_options *debug,
                               GError **error);
