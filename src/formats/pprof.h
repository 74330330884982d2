/* pprof's format: a protocol buffer, which is usually compressed by gzip. */
#pragma once

#include "formats/source.h"
#include "profile/profile.h"

/* Gives an aggregate profile, with an event for each type of value, and the default type first. */
struct profile *pprof_read(struct source *source, GError **error);

/*
 * Sums of the samples that have the same stack and thread, or else process name. They are of one
 * event.
 */
GArray *pprof_sum(const struct profile *profile, bool keeps_threads);

/* Those sums, or some of them, compressed. `plain_size` gets the size before that. */
GBytes *pprof_write(const struct profile *profile, const struct sample *sums, size_t count,
                    size_t *plain_size);
