/*
 * The names of the kernel that a perf.data was recorded on: from perf's cache, or else from the
 * running one if that is it.
 */
#pragma once

#include "pipeline/locator.h"

/*
 * The recording had `symbol` at `address`. It tells the locator, which it must outlive. `build_id`
 * may be nullptr.
 */
struct kernel_names *kernel_names_new(struct locator *locator, const char *build_id,
                                      bool is_from_here, const char *symbol, u64 address);

/* Names the kernel's locations, and frees `names`. */
void kernel_names_finish(struct kernel_names *names, struct profile *profile);
