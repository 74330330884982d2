/* Reads a profile in any format that wick knows, which it tells by the content. */
#pragma once

#include "base/error.h"
#include "object/debugfile.h"
#include "profile/profile.h"

/*
 * What is amiss with a file that can still be read is in the notes of a profile that is imported.
 */
struct profile *import_any(int fd, const struct debug_options *debug, GError **error);
