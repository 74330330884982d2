/* All that a profile says of itself. */
#pragma once

#include "profile/quality.h"

void info_write(FILE *out, const struct profile *profile, const struct quality *quality);
void info_write_json(FILE *out, const struct profile *profile, const struct quality *quality);
