#include "sinks/spool.h"

#include <errno.h>
#include <stdatomic.h>

enum {
    BUFFER = 64 << 10,
    BACKLOG_MAX = 32 << 20,
};

struct spool {
    int fd;
    FILE *stream;
    GThreadPool *writer;
    atomic_size_t backlog;
    atomic_int failure;
    char buffer[BUFFER];
};

static void write_out(void *bytes, void *context)
{
    struct spool *spool = context;
    size_t size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    for (size_t done = 0; done < size && !spool->failure;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(spool->fd, data + done, size - done));
        spool->failure = written < 0 ? errno : 0;
        done += (size_t)written;
    }
    spool->backlog -= size;
    g_bytes_unref(bytes);
}

static ssize_t take(void *context, const char *data, size_t size)
{
    struct spool *spool = context;
    spool->backlog += size;
    g_thread_pool_push(spool->writer, g_bytes_new(data, size), nullptr);
    return (ssize_t)size;
}

struct spool *spool_new(int fd)
{
    struct spool *spool = g_new0(struct spool, 1);
    spool->fd = fd;
    spool->writer = g_thread_pool_new(write_out, spool, 1, true, nullptr);
    spool->stream = fopencookie(spool, "w", (cookie_io_functions_t){.write = take});
    setvbuf(spool->stream, spool->buffer, _IOFBF, sizeof spool->buffer);
    return spool;
}

void spool_free(struct spool *spool)
{
    fclose(spool->stream);
    g_thread_pool_free(spool->writer, false, true);
    g_free(spool);
}

FILE *spool_stream(const struct spool *spool)
{
    return spool->stream;
}

bool spool_is_full(const struct spool *spool)
{
    return spool->backlog > BACKLOG_MAX;
}

bool spool_flush(struct spool *spool, bool waits)
{
    fflush(spool->stream);
    while (waits && spool->backlog)
        g_usleep(100);
    errno = spool->failure;
    return !errno;
}
