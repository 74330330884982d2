/* A Go function starts by checking its stack. If that must grow, the function starts again. */
#pragma once

#include "probe/flow.h"

/*
 * The branch that a call falls through exactly once, when it has stack enough; nullptr if it checks
 * none.
 */
const struct step *go_entry_check(struct catalog *catalog, const struct body *body);
