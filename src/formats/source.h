/* A file that is read from start to end, and unpacked on the way if it is gzip or zstd. */
#pragma once

#include "base/budget.h"
#include "base/cursor.h"
#include "base/scope.h"

/* Borrows `fd`. */
struct source *source_new(int fd, GError **error);
DECLARE_DESTRUCTOR(source)

/* Its first bytes: 64 KiB, if it has as many. They are still to be read. */
struct bytes source_head(const struct source *source);

/* Gives fewer than `size` bytes only at the end, or after a failure. */
size_t source_read(struct source *source, void *buffer, size_t size);

/* False, with the cause, if a read has failed or the budget is spent. */
bool source_check(const struct source *source, GError **error);
struct budget *source_budget(struct source *source);

/* Whether its compressed data has turned out to stop short, or to be damaged. */
bool source_is_cut(const struct source *source);

GByteArray *source_read_all(struct source *source, GError **error);

/* Its descriptor, if it is a regular file that is not compressed; else -1. */
int source_plain_fd(const struct source *source);

/* When it was last written, since the Unix epoch. A pipe is being written now. */
u64 source_date(const struct source *source);
