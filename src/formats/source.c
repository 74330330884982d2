#include "formats/source.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include "base/clock.h"

enum {
    HEAD = 64 << 10,
    ANY_GZIP = 16 + MAX_WBITS,
};

struct source {
    int fd, failure;
    struct budget budget;
    z_stream *gzip;
    ZSTD_DCtx *zstd;
    bool is_between_members, is_cut;
    struct cursor packed, unread_head;
    size_t head_size;
    u8 packed_bytes[HEAD], head[HEAD];
};

static size_t read_file(struct source *source, u8 *buffer, size_t size)
{
    size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < size; done += (size_t)MAX(got, 0))
        if ((got = TEMP_FAILURE_RETRY(read(source->fd, buffer + done, size - done))) < 0)
            source->failure = errno;
    source->budget.taken += done;
    return done;
}

/* Either kind may be several members, one after another. */
static size_t unpack_some(struct source *source, u8 *buffer, size_t size)
{
    ZSTD_inBuffer in = {source->packed.at, cursor_left(&source->packed)};
    ZSTD_outBuffer out = {buffer, MIN(size, G_MAXINT)};
    bool is_damaged = false, has_ended = false;
    if (source->zstd) {
        size_t wanted = ZSTD_decompressStream(source->zstd, &out, &in);
        is_damaged = ZSTD_isError(wanted);
        has_ended = !wanted;
    } else {
        z_stream *gzip = source->gzip;
        gzip->next_in = (u8 *)in.src;
        gzip->avail_in = (uInt)in.size;
        gzip->next_out = buffer;
        gzip->avail_out = (uInt)out.size;
        int status = inflate(gzip, Z_NO_FLUSH);
        in.pos = in.size - gzip->avail_in;
        out.pos = out.size - gzip->avail_out;
        is_damaged = status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR;
        has_ended = status == Z_STREAM_END && inflateReset(gzip) == Z_OK;
    }
    cursor_bytes(&source->packed, in.pos);
    if (in.pos || out.pos)
        source->is_between_members = has_ended;
    source->is_cut |= is_damaged;
    return out.pos;
}

static size_t unpack(struct source *source, u8 *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && !source->is_cut) {
        if (!cursor_left(&source->packed))
            source->packed = cursor_over((struct bytes){
                source->packed_bytes, read_file(source, source->packed_bytes, HEAD)});
        bool is_dry = !cursor_left(&source->packed);
        size_t more = unpack_some(source, buffer + done, size - done);
        done += more;
        if (is_dry && !more) {
            source->is_cut = !source->is_between_members;
            break;
        }
    }
    source->budget.unpacked += done;
    return done;
}

struct source *source_new(int fd, GError **error)
{
    owned(source) source = g_new0(struct source, 1);
    source->fd = fd;
    source->budget = budget_begin();
    source->head_size = read_file(source, source->head, HEAD);
    if (memcmp(source->head, "\x28\xb5\x2f\xfd", 4) == 0)
        source->zstd = ZSTD_createDCtx();
    else if (memcmp(source->head, "\x1f\x8b\x08", 3) == 0)
        inflateInit2(source->gzip = g_new0(z_stream, 1), ANY_GZIP);
    if (source->zstd || source->gzip) {
        source->packed = cursor_over(
            (struct bytes){memcpy(source->packed_bytes, source->head, HEAD), source->head_size});
        source->head_size = unpack(source, source->head, HEAD);
    }
    source->unread_head = cursor_over(source_head(source));
    if (!source_check(source, error))
        return nullptr;
    if (source->head_size)
        return g_steal_pointer(&source);
    fail(error, source->is_cut ? "its compressed data is damaged or cut off" : "the file is empty");
    return nullptr;
}

void source_free(struct source *source)
{
    ZSTD_freeDCtx(source->zstd);
    if (source->gzip)
        inflateEnd(source->gzip);
    g_free(source->gzip);
    g_free(source);
}

struct bytes source_head(const struct source *source)
{
    return (struct bytes){source->head, source->head_size};
}

size_t source_read(struct source *source, void *buffer, size_t size)
{
    size_t done = MIN(size, cursor_left(&source->unread_head));
    cursor_copy(&source->unread_head, buffer, done);
    if (source->head_size < HEAD)
        return done;
    return done + (source->zstd || source->gzip ? unpack : read_file)(source, (u8 *)buffer + done,
                                                                      size - done);
}

bool source_check(const struct source *source, GError **error)
{
    errno = source->failure;
    return errno ? fail_errno(error, "cannot read") : budget_check(&source->budget, error);
}

struct budget *source_budget(struct source *source)
{
    return &source->budget;
}

bool source_is_cut(const struct source *source)
{
    return source->is_cut;
}

GByteArray *source_read_all(struct source *source, GError **error)
{
    enum {
        BLOCK = 1 << 20,
        SIZE_MAX_GIB = 2,
    };
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (size_t got = BLOCK; got == BLOCK; bytes->len -= (guint)(BLOCK - got)) {
        g_byte_array_set_size(bytes, bytes->len + BLOCK);
        got = source_read(source, bytes->data + bytes->len - BLOCK, BLOCK);
        if (!source_check(source, error) ||
            (bytes->len >> 30 >= SIZE_MAX_GIB &&
             !fail(error, "it is over %d GiB, which is the limit", SIZE_MAX_GIB)))
            return nullptr;
    }
    return g_steal_pointer(&bytes);
}

int source_plain_fd(const struct source *source)
{
    struct stat status;
    return !source->zstd && !source->gzip && fstat(source->fd, &status) == 0 &&
                   S_ISREG(status.st_mode)
               ? source->fd
               : -1;
}

u64 source_date(const struct source *source)
{
    struct stat status;
    return fstat(source->fd, &status) == 0 && S_ISREG(status.st_mode)
               ? nanoseconds_of(status.st_mtim)
               : clock_read(CLOCK_REALTIME);
}
