/* Finds the file that a mapping really holds, and opens each distinct one once. */
#pragma once

#include "process/binary.h"
#include "process/mapping.h"

struct binaries *binaries_new(void);
DECLARE_DESTRUCTOR(binaries)

/* Settles the state of an unopened mapping of process `pid`. */
void binaries_open(struct binaries *binaries, u32 pid, struct mapping *mapping);

/* Opens the mapping only if that costs nothing, because its file is open already. */
void binaries_open_if_known(struct binaries *binaries, struct mapping *mapping);
