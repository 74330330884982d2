/* The layout is that of tools/perf/Documentation/perf.data-file-format.txt in Linux's source. */
#include "formats/perf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "object/notes.h"

/* Marks an offset as one in the file of unpacked records. */
constexpr u64 UNPACKED = 1ULL << 62;

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    RECORD_MAX = 1 << 16,
    WINDOW = 4 * RECORD_MAX,
    /* After a record this large, only so much of the next is read. It has the time. */
    LARGE_RECORD = 4096,
    PEEK = 256,
    SECTION_MAX = 64 << 20,
    EVENTS_MAX = 1 << 16,
};

enum record_type {
    RECORD_ATTRIBUTES = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED,
    RECORD_COMPRESSED_2 = 83,
};

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST,
    FEATURE_RELEASE,
    FEATURE_MACHINE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS,
};

static struct bytes read_at(struct perf_file *file, u64 offset, size_t size, size_t ahead)
{
    if (offset < file->window.start || offset + size > file->window.end) {
        ssize_t got = pread(offset & UNPACKED ? file->unpacked_fd : file->fd, file->buffer,
                            MAX(size, ahead), (off_t)(offset & ~UNPACKED));
        file->window = (struct span){offset, offset + (u64)MAX(got, 0)};
    }
    return (struct bytes){file->buffer + (offset - file->window.start),
                          MIN(size, file->window.end - offset)};
}

struct bytes perf_file_fetch(struct perf_file *file, struct perf_place place)
{
    return read_at(file, place.offset, place.size, place.size < LARGE_RECORD ? LARGE_RECORD : 0);
}

/* For a pair of an offset and a size. It is empty if it is damaged. */
static GBytes *read_section(const struct perf_file *file, struct cursor *pair)
{
    u64 offset = cursor_u64(pair), size = cursor_u64(pair);
    size = size <= SECTION_MAX ? size : 0;
    void *data = g_malloc(size);
    return g_bytes_new_take(
        data, size && pread(file->fd, data, size, (off_t)offset) == (ssize_t)size ? size : 0);
}

static struct cursor cursor_on(GBytes *bytes)
{
    struct bytes all = {};
    all.data = g_bytes_get_data(bytes, &all.size);
    return cursor_over(all);
}

static void add_event(struct perf_file *file, struct cursor attributes, struct cursor ids)
{
    struct perf_event event = {};
    cursor_copy(&attributes, &event.attributes,
                MIN(cursor_left(&attributes), sizeof event.attributes));
    if (file->events->len == EVENTS_MAX)
        return;
    while (cursor_left(&ids) >= sizeof(u64))
        g_hash_table_insert(file->event_of_id, GSIZE_TO_POINTER(cursor_u64(&ids)),
                            GUINT_TO_POINTER(file->events->len));
    g_array_append_val(file->events, event);
}

guint perf_file_event_of(const struct perf_file *file, u64 id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(file->event_of_id, GSIZE_TO_POINTER(id)));
}

static void name_event(struct perf_file *file, u64 index, const char *name)
{
    if (index >= file->events->len)
        return;
    g_free(g_array_index(file->events, struct perf_event, index).name);
    g_array_index(file->events, struct perf_event, index).name = g_strdup(name);
}

/*
 * Unless its header says that it has a size, an id is 20 bytes, or a shorter one with zeros after
 * it.
 */
static void read_build_id(struct perf_file *file, struct cursor *records)
{
    enum {
        HAS_SIZE = 1 << 15,
        ID_MAX = 20
    };
    struct perf_event_header header;
    cursor_copy(records, &header, sizeof header);
    struct cursor record = cursor_part(records, header.size - sizeof header);
    cursor_u32(&record); /* the machine's pid */
    struct bytes id = cursor_bytes(&record, ID_MAX);
    u8 size = (u8)cursor_u32(&record);
    const char *path = cursor_string(&record);
    if (record.broken)
        return;
    for (id.size = header.misc & HAS_SIZE ? MIN(size, ID_MAX) : ID_MAX;
         !(header.misc & HAS_SIZE) && id.size > 8 && !memcmp(id.data + id.size - 4, "\0\0\0", 4);)
        id.size -= 4;
    g_hash_table_insert(file->build_ids, g_strdup(path), build_id_format(id));
}

static const char *read_string(struct cursor *cursor)
{
    struct cursor string = cursor_part(cursor, cursor_u32(cursor));
    return cursor_string(&string);
}

static void keep(char **string, char *text)
{
    g_free(*string);
    *string = text;
}

static void read_feature(struct perf_file *file, u64 feature, struct cursor data)
{
    if (feature == FEATURE_HOST || feature == FEATURE_RELEASE || feature == FEATURE_MACHINE)
        keep(feature == FEATURE_HOST      ? &file->host
             : feature == FEATURE_RELEASE ? &file->release
                                          : &file->machine,
             g_strdup(read_string(&data)));
    while (feature == FEATURE_BUILD_IDS && cursor_left(&data))
        read_build_id(file, &data);
    if (feature == FEATURE_COMMAND) {
        GString *command = g_string_new(nullptr);
        for (u32 count = cursor_u32(&data); count-- && !data.broken;)
            g_string_append_printf(command, "%s%s", command->len ? " " : "", read_string(&data));
        keep(&file->command, g_string_free(command, false));
    } else if (feature == FEATURE_EVENTS) {
        u32 count = cursor_u32(&data), attributes_size = cursor_u32(&data);
        for (u32 i = 0; i < count && !data.broken; i++) {
            cursor_bytes(&data, attributes_size);
            u64 ids = cursor_u32(&data);
            name_event(file, i, read_string(&data));
            cursor_bytes(&data, ids * sizeof(u64));
        }
    }
}

/* A file that perf did not finish has no size for its records, and no features after them. */
static void read_header(struct perf_file *file, u64 file_size)
{
    u8 bytes[FILE_HEADER_SIZE];
    struct cursor header = cursor_over(read_at(file, 0, sizeof bytes, 0));
    header = cursor_over(
        (struct bytes){memcpy(bytes, header.at, cursor_left(&header)), cursor_left(&header)});
    cursor_u64(&header); /* the magic */
    file->records = (struct span){PIPE_HEADER_SIZE, file_size};
    if (cursor_u64(&header) == PIPE_HEADER_SIZE)
        return;
    u64 entry_size = cursor_u64(&header);
    g_autoptr(GBytes) entries = read_section(file, &header);
    for (struct cursor all = cursor_on(entries);
         entry_size > 2 * sizeof(u64) && cursor_left(&all) >= entry_size;) {
        struct cursor attributes = cursor_part(&all, entry_size - 2 * sizeof(u64));
        g_autoptr(GBytes) ids = read_section(file, &all);
        add_event(file, attributes, cursor_on(ids));
    }
    u64 start = cursor_u64(&header), size = cursor_u64(&header);
    start = MIN(start, file_size);
    file->is_cut = !size || size > file_size - start;
    file->records = (struct span){start, file->is_cut ? file_size : start + size};
    cursor_bytes(&header, 2 * sizeof(u64)); /* a section that is no longer used */
    for (u64 features = file->is_cut ? 0 : cursor_u64(&header), pair = file->records.end; features;
         features &= features - 1, pair += 2 * sizeof(u64)) {
        struct cursor where = cursor_over(read_at(file, pair, 2 * sizeof(u64), 0));
        g_autoptr(GBytes) data = __builtin_ctzll(features) <= FEATURE_EVENTS
                                     ? read_section(file, &where)
                                     : g_bytes_new(nullptr, 0);
        read_feature(file, (u64)__builtin_ctzll(features), cursor_on(data));
    }
}

static int open_temporary(GError **error)
{
    int fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno(error, "cannot make a temporary file in %s", g_get_tmp_dir());
    return fd;
}

static bool append(int fd, const void *data, size_t size, GError **error)
{
    errno = ENOSPC;
    return write(fd, data, size) == (ssize_t)size ||
           fail_errno(error, "cannot write a temporary file in %s", g_get_tmp_dir());
}

static bool copy_source(struct perf_file *file, struct source *source, GError **error)
{
    if ((file->fd = open_temporary(error)) < 0)
        return false;
    for (size_t size; (size = source_read(source, file->buffer, WINDOW));)
        if (!source_check(source, error) || !append(file->fd, file->buffer, size, error))
            return false;
    return source_check(source, error);
}

static void event_clear(void *event)
{
    g_free(((struct perf_event *)event)->name);
}

struct perf_file *perf_file_open(struct source *source, GError **error)
{
    owned(perf_file) file = g_new(struct perf_file, 1);
    int plain = source_plain_fd(source);
    *file = (struct perf_file){g_array_new(false, false, sizeof(struct perf_event)),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                               .event_of_id = g_hash_table_new(nullptr, nullptr),
                               fcntl(plain, F_DUPFD_CLOEXEC, 0),
                               -1,
                               .buffer = g_malloc(WINDOW)};
    g_array_set_clear_func(file->events, event_clear);
    struct stat status;
    if ((plain < 0 && !copy_source(file, source, error)) ||
        (fstat(file->fd, &status) != 0 && !fail_errno(error, "cannot read")))
        return nullptr;
    file->budget = source_budget(source);
    file->budget->taken = plain < 0 ? file->budget->taken : (u64)status.st_size;
    file->written_at = source_date(source);
    read_header(file, (u64)status.st_size);
    return g_steal_pointer(&file);
}

void perf_file_free(struct perf_file *file)
{
    g_array_unref(file->events);
    g_hash_table_unref(file->build_ids);
    g_hash_table_unref(file->event_of_id);
    void *owned[] = {file->host, file->release, file->machine, file->command, file->buffer};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free(owned[i]);
    fd_clear(&file->fd);
    fd_clear(&file->unpacked_fd);
    g_free(file);
}

struct scan {
    struct perf_file *file;
    perf_record_taker *take;
    void *context;
    ZSTD_DCtx *zstd;
    GError *error;
    u16 count; /* of records, wrapping around */
};

/* All compressed records are one stream, in which a record may span two. */
static void unpack(struct scan *scan, struct bytes packed)
{
    struct perf_file *file = scan->file;
    if (!scan->zstd && (file->unpacked_fd = open_temporary(&scan->error)) < 0)
        return;
    scan->zstd = scan->zstd ? scan->zstd : ZSTD_createDCtx();
    g_autofree u8 *buffer = g_malloc(WINDOW);
    ZSTD_inBuffer in = {packed.data, packed.size};
    for (ZSTD_outBuffer out = {buffer, WINDOW, WINDOW};
         !scan->error && (in.pos < in.size || out.pos == WINDOW);) {
        out.pos = 0;
        if (ZSTD_isError(ZSTD_decompressStream(scan->zstd, &out, &in))) {
            file->is_cut = true;
            return;
        }
        file->budget->unpacked += out.pos;
        if (budget_check(file->budget, &scan->error))
            append(file->unpacked_fd, buffer, out.pos, &scan->error);
    }
}

/* For a record that perf itself made. Returns how many bytes of other data follow it. */
static u64 take_own_record(struct scan *scan, struct perf_event_header header, struct bytes bytes,
                           bool is_unpacked)
{
    enum {
        UPDATE_OF_NAME = 2
    };
    struct perf_file *file = scan->file;
    struct cursor whole = cursor_over(bytes), record = whole, sizes;
    cursor_bytes(&record, sizeof header);
    switch (header.type) {
    case RECORD_ATTRIBUTES:
        sizes = record;
        sizes = cursor_part(&record, cursor_u64(&sizes) >> 32);
        add_event(file, sizes, record);
        break;
    case RECORD_TRACING_DATA:
        return cursor_u32(&record);
    case RECORD_AUXTRACE:
        return cursor_u64(&record);
    case RECORD_BUILD_ID:
        read_build_id(file, &whole);
        break;
    case RECORD_EVENT_UPDATE:
        if (cursor_u64(&record) == UPDATE_OF_NAME) {
            guint index = perf_file_event_of(file, cursor_u64(&record));
            name_event(file, index, cursor_string(&record));
        }
        break;
    case RECORD_FEATURE: {
        u64 feature = cursor_u64(&record);
        read_feature(file, feature, record);
        break;
    }
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED_2:
        if (!is_unpacked)
            unpack(scan,
                   cursor_bytes(&record, header.type == RECORD_COMPRESSED ? cursor_left(&record)
                                                                          : cursor_u64(&record)));
        break;
    default:
        break;
    }
    return 0;
}

static void scan_records(struct scan *scan, struct span span)
{
    struct perf_file *file = scan->file;
    struct perf_event_header header = {};
    for (u64 at = span.start; at < span.end && !scan->error; at += header.size) {
        struct cursor cursor = cursor_over(
            read_at(file, at, sizeof header, header.size < LARGE_RECORD ? WINDOW : PEEK));
        cursor_copy(&cursor, &header, sizeof header);
        if (header.size < sizeof header || header.size > span.end - at) {
            file->is_cut = true;
            return;
        }
        bool is_large_sample = header.type == PERF_RECORD_SAMPLE && header.size > PEEK;
        struct bytes bytes = read_at(file, at, is_large_sample ? PEEK : header.size, 0);
        if (header.type >= RECORD_ATTRIBUTES) {
            u64 more = take_own_record(scan, header, bytes, at & UNPACKED);
            at += MIN(more, span.end - at);
        } else if (file->events->len) {
            scan->take(scan->context, bytes, (struct perf_place){0, at, header.size});
            if (!++scan->count)
                budget_check(file->budget, &scan->error);
        }
    }
}

bool perf_file_scan(struct perf_file *file, perf_record_taker *take, void *context, GError **error)
{
    struct scan scan = {file, take, context};
    scan_records(&scan, file->records);
    if (scan.zstd)
        scan_records(
            &scan, (struct span){UNPACKED, UNPACKED + (u64)lseek(file->unpacked_fd, 0, SEEK_END)});
    ZSTD_freeDCtx(scan.zstd);
    if (scan.error)
        g_propagate_error(error, scan.error);
    return !scan.error &&
           (file->events->len ||
            fail(error, "this perf.data is cut off or damaged before its list of events"));
}
