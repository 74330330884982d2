/*
 * Cuts a long recording into periods, each a profile that stands alone. Each may go to a file of
 * its own as it grows, and to a server once it is over.
 */
#pragma once

#include "profile/profile.h"
#include "sinks/push.h"

struct period_options {
    u64 length;
    const char *path;      /* from which the files' names are made; nullptr for no files */
    u32 keep;              /* how many of the newest files; 0 for all */
    struct pusher *pusher; /* or nullptr */
};

/* Borrows `live`, the recorder's profile, and what the options point to. */
struct periods *periods_new(const struct profile *live, const struct period_options *options);
DECLARE_DESTRUCTOR(periods)

/*
 * Takes the samples from index `first` on, and the names that have come. Once `live` is finished,
 * all ends.
 */
bool periods_flush(struct periods *periods, guint first, GError **error);

/* Whether the last flush has left no period open, so that nothing refers to entries of `live`. */
bool periods_are_closed(const struct periods *periods);
