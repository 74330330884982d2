/*
 * Names a profile's locations on a thread of its own, so that reading symbols never holds up the
 * unwinder. Only the thread that owns the profile calls these functions or touches the profile.
 */
#pragma once

#include "process/binary.h"
#include "profile/profile.h"

/* Its thread keeps the usual priority: if starved, it would hold up the others by its locks. */
struct namer *namer_new(void);
DECLARE_DESTRUCTOR(namer)

/* Has the binary's symbols read soon, before the file can change. */
void namer_prepare(struct namer *namer, const struct binary *binary);

/* Asks for the name of a link-time address. */
void namer_request(struct namer *namer, u32 location, const struct binary *binary, u64 address);

/* Takes over the array and its binaries, which it frees once their requests are answered. */
void namer_close(struct namer *namer, GPtrArray *binaries);

/*
 * Starts on what was asked for, and puts the names that are ready within this time into the
 * profile. Says whether those are all.
 */
bool namer_collect(struct namer *namer, struct profile *profile, u64 patience);

/* Names a location that has no symbols to be named from. */
void name_without_symbols(struct profile *profile, u32 location);
