/* Naming what a recorder did not get round to, because it was killed or is still running. */
#pragma once

#include "profile/profile.h"

/* Leaves no location without a name. It uses a file only if that is the one that ran. */
void name_missing_locations(struct profile *profile);
