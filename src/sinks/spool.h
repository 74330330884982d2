/* A stream that never waits for its reader: another thread does the writing. */
#pragma once

#include <stdio.h>

#include "base/scope.h"
#include "base/types.h"

/* Borrows `fd`. */
struct spool *spool_new(int fd);
DECLARE_DESTRUCTOR(spool)

FILE *spool_stream(const struct spool *spool);

/* Whether so much is waiting that the caller should add no more for now. */
bool spool_is_full(const struct spool *spool);

/*
 * Passes on what the stream holds, and with `waits` sees it written. False, with errno set, once a
 * write has failed.
 */
bool spool_flush(struct spool *spool, bool waits);
