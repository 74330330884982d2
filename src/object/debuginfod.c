/*
 * libdebuginfod brings in libcurl and some thirty more libraries, so it is loaded only when needed.
 */
#include "object/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/clock.h"
#include "object/debugfile.h"

enum {
    DEFAULT_PATIENCE = 10 /* seconds without a byte */
};

struct request {
    char *build_id;
    const char *name;
};

struct library {
    typeof(debuginfod_begin) *begin;
    typeof(debuginfod_end) *end;
    typeof(debuginfod_find_debuginfo) *find_debuginfo;
    typeof(debuginfod_set_progressfn) *set_progressfn;
};

struct fetcher {
    GThreadPool *pool;
    /* The thread's own, until it has ended. */
    struct library library;
    debuginfod_client *client;
    GHashTable *paths;
    GError *error;
    u64 patience, last_progress;

    GMutex lock;
    GCond settled;
    guint pending;
    bool is_cancelled;
    struct fetch_progress progress;
};

/* The library's callback has no argument that could carry this without more of its functions. */
static thread_local struct fetcher *current;

static bool load_library(struct fetcher *fetcher)
{
    struct library *library = &fetcher->library;
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return fail(&fetcher->error, "DEBUGINFOD_URLS is set, but libdebuginfod1 is not installed");
    library->begin = dlsym(handle, "debuginfod_begin");
    library->end = dlsym(handle, "debuginfod_end");
    library->find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    fetcher->client = library->begin();
    return fetcher->client || fail(&fetcher->error, "libdebuginfod could not start");
}

static bool has_waited_too_long(const struct fetcher *fetcher)
{
    return clock_now() - fetcher->last_progress > fetcher->patience;
}

/* Anything but 0 ends the download. */
static int note_progress(debuginfod_client *, long done, long total)
{
    struct fetcher *fetcher = current;
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    /* Until a size is known, the library passes a count of its own waits. */
    if (total > 0 && (u64)done != fetcher->progress.done) {
        fetcher->last_progress = clock_now();
        fetcher->progress.done = (u64)done;
        fetcher->progress.total = (u64)total;
    }
    return fetcher->is_cancelled || has_waited_too_long(fetcher);
}

static const char *download(struct fetcher *fetcher, const char *build_id, const char *name)
{
    g_mutex_lock(&fetcher->lock);
    fetcher->progress = (struct fetch_progress){.name = name};
    bool is_cancelled = fetcher->is_cancelled;
    g_mutex_unlock(&fetcher->lock);
    if (is_cancelled || fetcher->error || (!fetcher->client && !load_library(fetcher)))
        return nullptr;

    char *path = nullptr;
    fetcher->last_progress = clock_now();
    fetcher->library.set_progressfn(fetcher->client, note_progress);
    auto_close int fd =
        fetcher->library.find_debuginfo(fetcher->client, (const u8 *)build_id, 0, &path);
    if (fd >= 0)
        g_hash_table_insert(fetcher->paths, g_strdup(build_id), path);
    else if (has_waited_too_long(fetcher) || fd == -ETIME) /* the next file would fare no better */
        fail(&fetcher->error, "debuginfod timed out on %s (DEBUGINFOD_TIMEOUT sets the seconds)",
             name);
    else if (fd != -ENOENT)
        fail(&fetcher->error, "debuginfod failed on %s: %s", name, g_strerror(-fd));
    return fd >= 0 ? path : nullptr;
}

static void serve(void *data, void *context)
{
    g_autofree struct request *request = data;
    g_autofree char *build_id = request->build_id;
    struct fetcher *fetcher = current = context;
    const char *path = download(fetcher, build_id, request->name);
    owned(object) object = path ? object_open_path(path) : nullptr;
    g_autofree char *shared_id = object ? debugfile_shared_id(object) : nullptr;
    if (shared_id)
        download(fetcher, shared_id, request->name);

    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    fetcher->pending--;
    g_cond_signal(&fetcher->settled);
}

struct fetcher *fetcher_new(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS"), *timeout = g_getenv("DEBUGINFOD_TIMEOUT");
    if (!urls || !urls[strspn(urls, " ")])
        return nullptr;
    struct fetcher *fetcher = g_new0(struct fetcher, 1);
    s64 seconds = timeout ? g_ascii_strtoll(timeout, nullptr, 10) : DEFAULT_PATIENCE;
    fetcher->patience = seconds > 0 ? (u64)MIN(seconds, G_MAXINT) * SECOND : G_MAXUINT64;
    fetcher->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free);
    fetcher->pool = g_thread_pool_new(serve, fetcher, 1, true, nullptr);
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    fetcher_finish(fetcher, nullptr);
    if (fetcher->client)
        fetcher->library.end(fetcher->client);
    g_hash_table_unref(fetcher->paths);
    g_free(fetcher);
}

void fetcher_request(struct fetcher *fetcher, const char *build_id, const char *name)
{
    struct request *request = g_new(struct request, 1);
    *request = (struct request){g_strdup(build_id), g_intern_string(name)};
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    fetcher->pending++;
    g_thread_pool_push(fetcher->pool, request, nullptr);
}

bool fetcher_wait(struct fetcher *fetcher, u64 timeout, struct fetch_progress *progress)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)(timeout / 1000);
    [[maybe_unused]] g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
    while (fetcher->pending && g_cond_wait_until(&fetcher->settled, &fetcher->lock, deadline))
        continue;
    *progress = fetcher->progress;
    return !fetcher->pending;
}

GHashTable *fetcher_finish(struct fetcher *fetcher, GError **error)
{
    g_mutex_lock(&fetcher->lock);
    fetcher->is_cancelled = true;
    g_mutex_unlock(&fetcher->lock);
    if (fetcher->pool)
        g_thread_pool_free(g_steal_pointer(&fetcher->pool), false, true);
    if (fetcher->error)
        g_propagate_error(error, g_steal_pointer(&fetcher->error));
    return fetcher->paths;
}
