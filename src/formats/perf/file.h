/*
 * The container of perf.data, in its file and its pipe form: what it says of itself, and its
 * records.
 */
#pragma once

#include <linux/perf_event.h>

#include "formats/source.h"

struct perf_event {
    struct perf_event_attr attributes;
    char *name; /* nullptr if the file does not say */
};

/* A record, and where to find it again. */
struct perf_place {
    u64 time, offset;
    u32 size;
};

struct perf_file {
    GArray *events;
    GHashTable *build_ids;                    /* by path */
    char *host, *release, *machine, *command; /* each may be nullptr */
    u64 written_at;                           /* or later, since the Unix epoch */
    bool is_cut;
    /* private */
    GHashTable *event_of_id;
    int fd, unpacked_fd;
    struct span records;
    struct span window;
    u8 *buffer;
    struct budget *budget;
};

/*
 * A file that cannot be read out of order is copied to a temporary one, and so are compressed
 * records.
 */
struct perf_file *perf_file_open(struct source *source, GError **error);
DECLARE_DESTRUCTOR(perf_file)

/*
 * Goes once through the records that the kernel made, in the file's order. Of a large sample,
 * `start` is only the start.
 */
typedef void perf_record_taker(void *context, struct bytes start, struct perf_place place);
bool perf_file_scan(struct perf_file *file, perf_record_taker *take, void *context, GError **error);

/* A whole record, which lasts until the next call. */
struct bytes perf_file_fetch(struct perf_file *file, struct perf_place place);

/* The index of the event that has this id, or else 0. */
guint perf_file_event_of(const struct perf_file *file, u64 id);
