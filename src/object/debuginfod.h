/* Downloads debug files from the servers in DEBUGINFOD_URLS, on a thread of its own. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/* nullptr if no server is named. */
struct fetcher *fetcher_new(void);
/* Gives up what is not done. */
DECLARE_DESTRUCTOR(fetcher)

/* `name` is for messages. */
void fetcher_request(struct fetcher *fetcher, const char *build_id, const char *name);

struct fetch_progress {
    const char *name;
    u64 done, total; /* in bytes; `total` may be 0 */
};

/* Waits until all requests are settled, or else until the time is up: then it returns false. */
bool fetcher_wait(struct fetcher *fetcher, u64 timeout, struct fetch_progress *progress);

/*
 * Gives up what is not done, and returns a table from build id to path, which lives as long as the
 * fetcher. `error` is set as well if a server could not be asked.
 */
GHashTable *fetcher_finish(struct fetcher *fetcher, GError **error);
