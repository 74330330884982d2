/* Choosing the sites for one function. This is a part of the plan. */
#pragma once

#include "probe/plan.h"

/*
 * Adds its probes and sites to the plan. `error` tells of an offset at which no instruction starts.
 */
bool place_probes(struct plan *plan, struct traced_function *function, GError **error);

/* A site at the entry, or one at each return, that only wick itself is told of. Returns them. */
GPtrArray *place_helper(struct plan *plan, struct traced_file *file, const struct routine *routine,
                        enum role role);
