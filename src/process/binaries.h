/* Finds the file that a mapping really holds, and opens each distinct one once. */
#pragma once

#include "process/binary.h"
#include "process/processes.h"

/* Borrows `options`. */
struct binaries *binaries_new(const struct debug_options *options);
DECLARE_DESTRUCTOR(binaries)

/* Settles an unopened mapping of process `pid`, and notes what it had to pass over. */
void binaries_open(struct binaries *binaries, u32 pid, struct mapping *mapping, GPtrArray *notes);

/* Opens the library that holds wick's own code at `address`, for a target to share; or nullptr. */
struct binary *binaries_open_own(struct binaries *binaries, const void *address);

/* Opens the mapping only if that costs nothing, because its file is open already. */
void binaries_open_if_known(struct binaries *binaries, struct mapping *mapping);

/* Gives up the binaries that none of the processes maps, but for the few that were mapped last. */
GPtrArray *binaries_take_unused(struct binaries *binaries, const struct processes *processes);

/* Those of their modules, and the sites that hold those of locations. */
void binaries_forget_ids(struct binaries *binaries);

/* A file of that build in the cache that `perf record` fills, as a new string. */
char *binaries_path_in_perf_cache(const char *build_id, const char *name);
