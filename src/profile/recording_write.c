#include <errno.h>
#include <poll.h>
#include <zstd.h>

#include "base/interrupt.h"
#include "profile/recording.h"
#include "profile/recording_format.h"

enum {
    COMPRESSION_LEVEL = 3,
    /* A section ends, and then its chunk, once it has this many bytes. */
    CHUNK_CONTENT_TARGET = 4 << 20,
};

struct recording_writer {
    int fd;
    bool has_header;
    u32 next_row[TABLE_KINDS];
    u64 dropped[TABLE_KINDS]; /* rows that are in the file, and no longer in the profile */
    ZSTD_CCtx *compressor;
    GString *columns[COLUMNS_MAX], *content, *packed;
    GArray *breaks; /* the offsets in `content` at which another kind of data starts */
};

struct recording_writer *recording_writer_new(int fd)
{
    struct recording_writer *writer = g_new0(struct recording_writer, 1);
    writer->fd = fd;
    for (int table = 0; table < TABLE_SAMPLES; table++)
        writer->next_row[table] = table != TABLE_NAMINGS; /* id 0 is never written */
    writer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    for (int i = 0; i < COLUMNS_MAX; i++)
        writer->columns[i] = g_string_new(nullptr);
    writer->content = g_string_new(nullptr);
    writer->packed = g_string_new(nullptr);
    writer->breaks = g_array_new(false, false, sizeof(size_t));
    return writer;
}

void recording_writer_free(struct recording_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    for (int i = 0; i < COLUMNS_MAX; i++)
        g_string_free(writer->columns[i], true);
    g_string_free(writer->content, true);
    g_string_free(writer->packed, true);
    g_array_unref(writer->breaks);
    g_free(writer);
}

static void put_number(GString *out, u64 number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static void put_u32(GString *out, u32 number)
{
    g_string_append_len(out, (const char *)&number, sizeof number);
}

struct cells {
    u64 at[COLUMNS_MAX];
};

#define ID_OF(table) (TABLE_##table + 1)

/* For each column, the table whose ids it holds, if that is one which can be dropped. */
static const u8 references[TABLE_KINDS][COLUMNS_MAX] = {
    [TABLE_MODULES] = {0, ID_OF(STRINGS), ID_OF(STRINGS)},
    [TABLE_LOCATIONS] = {ID_OF(MODULES)},
    [TABLE_FRAMES] = {ID_OF(STRINGS), ID_OF(STRINGS), 0, ID_OF(FRAMES)},
    [TABLE_NAMINGS] = {ID_OF(LOCATIONS), ID_OF(FRAMES)},
    [TABLE_STACKS] = {ID_OF(STACKS), ID_OF(LOCATIONS)},
    [TABLE_THREADS] = {0, 0, ID_OF(STRINGS), ID_OF(STRINGS)},
    [TABLE_EVENTS] = {ID_OF(STRINGS), ID_OF(STRINGS)},
    [TABLE_SAMPLES] = {0, 0, ID_OF(STACKS), ID_OF(THREADS)},
    [TABLE_FACTS] = {ID_OF(STRINGS), ID_OF(STRINGS)},
    [TABLE_NOTES] = {ID_OF(STRINGS)},
};

static u64 id_in_file(const struct recording_writer *writer, enum table table, u64 id)
{
    return id ? id + writer->dropped[table] : 0;
}

static struct cells cells_of(const struct profile *profile, enum table table, u32 row)
{
    switch (table) {
    case TABLE_MODULES: {
        const struct module *module = profile_module(profile, row);
        return (struct cells){{module->kind, module->path, module->identity}};
    }
    case TABLE_LOCATIONS: {
        const struct location *location = profile_location(profile, row);
        return (struct cells){{location->module, location->address}};
    }
    case TABLE_FRAMES: {
        const struct frame *frame = profile_frame(profile, row);
        return (struct cells){{frame->name, frame->file, frame->line, frame->inlined_into}};
    }
    case TABLE_NAMINGS: {
        const struct naming *naming = &g_array_index(profile->namings, struct naming, row);
        return (struct cells){{naming->location, naming->frame}};
    }
    case TABLE_STACKS: {
        const struct stack *stack = profile_stack(profile, row);
        return (struct cells){{stack->caller, stack->location}};
    }
    case TABLE_THREADS: {
        const struct thread *thread = profile_thread(profile, row);
        return (struct cells){{thread->pid, thread->tid, thread->name, thread->process_name}};
    }
    case TABLE_EVENTS: {
        const struct event *event = profile_event(profile, row);
        return (struct cells){{event->name, event->unit}};
    }
    case TABLE_SAMPLES: {
        const struct sample *sample = profile_sample(profile, row);
        return (struct cells){{sample->time, sample->weight, sample->stack, sample->thread,
                               sample->event, sample->flags}};
    }
    case TABLE_NOTES:
        return (struct cells){{g_array_index(profile->notes, u32, row)}};
    default: {
        const struct facts *facts = &profile->facts;
        return (struct cells){{facts->command, facts->engine, facts->start_time, facts->duration,
                               facts->frequency, facts->cpu_time, facts->lost, facts->is_finished,
                               profile->is_aggregate ? profile->weight_scale : 0,
                               profile->hides_cuts}};
    }
    }
}

static u32 row_count(const struct profile *profile, enum table table)
{
    const u32 counts[TABLE_KINDS] = {
        profile->strings.count,   profile->modules.count,
        profile->locations.count, profile->frames.count,
        profile->namings->len,    profile->stacks.count,
        profile->threads.count,   profile->events.count,
        profile->samples->len,    1,
        profile->notes->len,
    };
    return counts[table];
}

static void put_row(struct recording_writer *writer, const struct profile *profile,
                    enum table table, u32 row, u64 *running)
{
    if (table == TABLE_STRINGS) {
        g_string_append_c(g_string_append(writer->columns[0], profile_string(profile, row)), '\0');
        return;
    }
    struct cells cells = cells_of(profile, table, row);
    const char *codings = table_codings[table];
    for (size_t i = 0; codings[i]; i++) {
        u8 reference = references[table][i];
        u64 number = reference ? id_in_file(writer, reference - 1, cells.at[i]) : cells.at[i];
        put_number(writer->columns[i],
                   coding_encode(codings[i], number, id_in_file(writer, table, row), &running[i]));
    }
}

static void put_section(struct recording_writer *writer, const struct profile *profile,
                        enum table table)
{
    enum {
        OWN_BLOCK_MIN = 1024
    };
    u32 first = writer->next_row[table], row = first, end = row_count(profile, table);
    u64 running[COLUMNS_MAX] = {};
    /* Every row adds to the first column, and at most ten bytes to any other. */
    while (row < end && writer->columns[0]->len < CHUNK_CONTENT_TARGET / COLUMNS_MAX)
        put_row(writer, profile, table, row++, running);
    writer->next_row[table] = row;

    size_t column_count = strlen(table_codings[table]);
    GString *content = writer->content;
    put_number(content, table);
    put_number(content, id_in_file(writer, table, first));
    put_number(content, row - first);
    put_number(content, column_count);
    for (size_t i = 0; i < column_count; i++) {
        GString *column = writer->columns[i];
        put_number(content, column->len);
        g_string_append_len(content, column->str, (gssize)column->len);
        if (column->len >= OWN_BLOCK_MIN)
            g_array_append_val(writer->breaks, content->len);
        g_string_truncate(column, 0);
    }
}

/* Each long column ends a zstd block, and so gets entropy tables that fit it. */
static bool compress(struct recording_writer *writer, ZSTD_outBuffer *out, GError **error)
{
    g_array_append_val(writer->breaks, writer->content->len);
    ZSTD_CCtx_setPledgedSrcSize(writer->compressor, writer->content->len);
    ZSTD_inBuffer in = {writer->content->str, 0, 0};
    for (guint i = 0; i < writer->breaks->len; i++) {
        in.size = g_array_index(writer->breaks, size_t, i);
        size_t left = ZSTD_compressStream2(writer->compressor, out, &in,
                                           i + 1 < writer->breaks->len ? ZSTD_e_flush : ZSTD_e_end);
        if (left)
            return fail(error, "cannot compress: %s", ZSTD_getErrorName(left));
    }
    return true;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without making the writer wait. */
static bool send_packed(struct recording_writer *writer, bool waits, GError **error)
{
    enum {
        PATIENCE_MS = 10,
        BACKLOG_MAX = 256 << 20
    };
    GString *packed = writer->packed;
    struct pollfd room = {.fd = writer->fd, .events = POLLOUT};
    size_t done = 0, piece = lseek(writer->fd, 0, SEEK_CUR) < 0 ? PIPE_BUF : SIZE_MAX;
    while (done < packed->len) {
        if (poll(&room, 1, PATIENCE_MS) <= 0) {
            if (waits ? is_interrupt_pending() : packed->len > BACKLOG_MAX)
                return fail(error, "cannot write: nothing reads it");
            if (!waits)
                break;
            continue;
        }
        ssize_t written = write(writer->fd, packed->str + done, MIN(packed->len - done, piece));
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return fail_errno(error, "cannot write");
        done += (size_t)MAX(written, 0);
    }
    g_string_erase(packed, 0, (gssize)done);
    return true;
}

static bool pack_chunk(struct recording_writer *writer, GError **error)
{
    enum {
        BLOCK_OVERHEAD = 64
    };
    GString *packed = writer->packed;
    if (!writer->has_header) {
        put_u32(g_string_append(packed, RECORDING_MAGIC), RECORDING_VERSION);
        writer->has_header = true;
    }
    put_u32(g_string_append(packed, CHUNK_MARK), 0);

    size_t start = packed->len;
    size_t room =
        ZSTD_compressBound(writer->content->len) + (size_t)BLOCK_OVERHEAD * writer->breaks->len;
    ZSTD_outBuffer out = {g_string_set_size(packed, start + room)->str + start, room, 0};
    if (!compress(writer, &out, error))
        return false;
    u32 size = (u32)out.pos;
    memcpy(packed->str + start - sizeof size, &size, sizeof size);
    g_string_truncate(writer->content, 0);
    g_array_set_size(writer->breaks, 0);
    g_string_truncate(packed, start + size);
    return true;
}

bool recording_flush(struct recording_writer *writer, const struct profile *profile,
                     guint first_sample, GError **error)
{
    writer->next_row[TABLE_SAMPLES] = first_sample;
    writer->next_row[TABLE_FACTS] = 0;
    for (enum table table = 0; table < TABLE_KINDS; table++) {
        while (writer->next_row[table] < row_count(profile, table)) {
            if (writer->content->len >= CHUNK_CONTENT_TARGET && !pack_chunk(writer, error))
                return false;
            put_section(writer, profile, table);
        }
    }
    return pack_chunk(writer, error) && send_packed(writer, profile->facts.is_finished, error);
}

static void drop(struct recording_writer *writer, enum table table)
{
    writer->dropped[table] += writer->next_row[table] - 1;
    writer->next_row[table] = 1;
}

void recording_drop_threads(struct recording_writer *writer)
{
    drop(writer, TABLE_THREADS);
}

void recording_drop_stacks(struct recording_writer *writer)
{
    drop(writer, TABLE_STACKS);
}

void recording_drop_locations(struct recording_writer *writer)
{
    drop(writer, TABLE_STRINGS);
    drop(writer, TABLE_MODULES);
    drop(writer, TABLE_LOCATIONS);
    drop(writer, TABLE_FRAMES);
    writer->next_row[TABLE_NAMINGS] = 0;
}
