/* perf_event_open(2), and the ring buffer of an event. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"

/* Sets the size in `attributes`. Returns a descriptor that is closed on exec, or -1 and errno. */
int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu);

/* Explains the errno that perf_event_open() left when asked for `what`. Returns false. */
bool fail_to_open_event(GError **error, const char *what);

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *header;
    size_t size; /* of the data */
};

/* Maps `size` bytes, a power of two, for the event in `ring->fd`. */
bool perf_ring_map(struct perf_ring *ring, size_t size, GError **error);
/* Unmaps the ring and closes its event. */
void perf_ring_clear(struct perf_ring *ring);

/* Passes on each waiting record. Returns how much room the ring had left at its fullest. */
size_t perf_ring_drain(struct perf_ring *ring, void (*take)(void *context, struct bytes record),
                       void *context);
