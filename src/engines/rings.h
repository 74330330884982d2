/* A perf ring buffer on each CPU, for any number of events to write to. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/scope.h"

/* Each ring has the largest power of two in `sizes` that the limits on locked memory allow. */
struct rings *rings_new(struct span sizes, GError **error);
DECLARE_DESTRUCTOR(rings)

size_t rings_size(const struct rings *rings);
guint rings_count(const struct rings *rings);

/* Readable once a ring is a quarter full. */
int rings_fd(const struct rings *rings);

/* The descriptor that rings_connect needs for that ring. */
int rings_owner(const struct rings *rings, guint index);

/* Has an event on that CPU write to its ring, or returns false with errno set. */
bool rings_connect(const struct rings *rings, int event, int cpu);

/* Takes a record, or returns false to leave it and those after it for the next time. */
typedef bool record_taker(void *context, struct bytes record);

/* Passes on one ring's records. Returns how much of the ring was in use at its fullest. */
size_t rings_drain(struct rings *rings, guint index, record_taker *take, void *context);
