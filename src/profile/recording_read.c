/*
 * The file's ids are mapped to the profile's, so nothing in a file is trusted as an index. An id
 * that maps to nothing was in a chunk that is damaged, and what needed it is marked as cut.
 */
#include <zstd.h>

#include "base/cursor.h"
#include "profile/recording.h"
#include "profile/recording_format.h"

enum {
    /* How many ids damaged chunks may leave unused in one table. */
    MISSING_IDS_MAX = 1 << 24
};

struct reader {
    struct profile *profile;
    GArray *ids[TABLE_KINDS];
    u64 missing[TABLE_KINDS];
    ZSTD_DCtx *decompressor;
    GByteArray *content;
    struct budget *budget;
    GError *error;
    u16 rows; /* that have been read, wrapping around */
};

static u32 find(const struct reader *reader, enum table table, u64 id)
{
    return id < reader->ids[table]->len ? g_array_index(reader->ids[table], u32, id) : 0;
}

static u32 string(const struct reader *reader, u64 id)
{
    return find(reader, TABLE_STRINGS, id);
}

static u32 damage(const struct reader *reader)
{
    return profile_add_cut(reader->profile, "damaged recording");
}

static u32 stack(const struct reader *reader, u64 id)
{
    u32 found = find(reader, TABLE_STACKS, id);
    return found || !id ? found
                        : profile_add_stack(reader->profile, (struct stack){0, damage(reader)});
}

static u32 add_module(struct reader *reader, const u64 *cells)
{
    struct module module = {(u32)cells[0], string(reader, cells[1]), string(reader, cells[2])};
    return module.path || !cells[1] ? profile_add_module(reader->profile, module) : 0;
}

static u32 add_location(struct reader *reader, const u64 *cells)
{
    struct location location = {cells[1], find(reader, TABLE_MODULES, cells[0]), 0};
    return location.module ? profile_add_location(reader->profile, location) : 0;
}

static u32 add_frame(struct reader *reader, const u64 *cells)
{
    struct frame frame = {string(reader, cells[0]), string(reader, cells[1]), (u32)cells[2],
                          find(reader, TABLE_FRAMES, cells[3])};
    return frame.name && (frame.inlined_into || !cells[3])
               ? profile_add_frame(reader->profile, frame)
               : 0;
}

static u32 add_naming(struct reader *reader, const u64 *cells)
{
    u32 location = find(reader, TABLE_LOCATIONS, cells[0]),
        frame = find(reader, TABLE_FRAMES, cells[1]);
    if (location && frame)
        profile_name_location(reader->profile, location, frame);
    return 0;
}

static u32 add_stack(struct reader *reader, const u64 *cells)
{
    u32 caller = stack(reader, cells[0]), location = find(reader, TABLE_LOCATIONS, cells[1]);
    if (!location && profile_stack(reader->profile, caller)->location == damage(reader))
        return caller;
    return profile_add_stack(reader->profile,
                             (struct stack){caller, location ? location : damage(reader)});
}

static u32 add_thread(struct reader *reader, const u64 *cells)
{
    return profile_add_thread(reader->profile,
                              (struct thread){(u32)cells[0], (u32)cells[1],
                                              string(reader, cells[2]), string(reader, cells[3])});
}

static u32 add_event(struct reader *reader, const u64 *cells)
{
    return profile_add_event(reader->profile,
                             (struct event){string(reader, cells[0]), string(reader, cells[1])});
}

static u32 add_sample(struct reader *reader, const u64 *cells)
{
    struct sample sample = {{cells[0]},
                            cells[1],
                            stack(reader, cells[2]),
                            find(reader, TABLE_THREADS, cells[3]),
                            find(reader, TABLE_EVENTS, cells[4]),
                            (u32)cells[5]};
    g_array_append_val(reader->profile->samples, sample);
    return 0;
}

static u32 set_facts(struct reader *reader, const u64 *cells)
{
    reader->profile->facts = (struct facts){
        string(reader, cells[0]),
        string(reader, cells[1]),
        cells[2],
        cells[3],
        cells[4],
        cells[5],
        cells[6],
        cells[7],
    };
    reader->profile->is_aggregate = cells[8];
    reader->profile->weight_scale = cells[8] > 1 ? FRACTION_SCALE : 1;
    reader->profile->hides_cuts = cells[9];
    return 0;
}

static u32 add_note(struct reader *reader, const u64 *cells)
{
    if (string(reader, cells[0]))
        profile_add_note(reader->profile,
                         profile_string(reader->profile, string(reader, cells[0])));
    return 0;
}

static const struct {
    u32 (*add)(struct reader *reader, const u64 *cells);
    bool has_ids;
} tables[TABLE_KINDS] = {
    [TABLE_STRINGS] = {nullptr, true},        [TABLE_MODULES] = {add_module, true},
    [TABLE_LOCATIONS] = {add_location, true}, [TABLE_FRAMES] = {add_frame, true},
    [TABLE_NAMINGS] = {add_naming, false},    [TABLE_STACKS] = {add_stack, true},
    [TABLE_THREADS] = {add_thread, true},     [TABLE_EVENTS] = {add_event, true},
    [TABLE_SAMPLES] = {add_sample, false},    [TABLE_FACTS] = {set_facts, false},
    [TABLE_NOTES] = {add_note, false},
};

struct section_header {
    u64 table, first, rows, column_count;
    struct cursor columns[COLUMNS_MAX];
};

static bool read_row(struct reader *reader, struct section_header *section, u64 row, u64 *running)
{
    const char *codings = table_codings[section->table];
    u64 cells[COLUMNS_MAX] = {};
    u32 id = 0;
    if (section->table == TABLE_STRINGS) {
        id = profile_add_string(reader->profile, cursor_string(&section->columns[0]));
    } else {
        for (size_t i = 0; codings[i] && i < section->column_count; i++) {
            cells[i] =
                coding_decode(codings[i], cursor_uleb(&section->columns[i]), row, &running[i]);
            if (section->columns[i].broken)
                return false;
        }
        id = tables[section->table].add(reader, cells);
    }
    if (tables[section->table].has_ids)
        g_array_append_val(reader->ids[section->table], id);
    return !section->columns[0].broken;
}

static bool skip_missing_ids(struct reader *reader, const struct section_header *section)
{
    GArray *ids = reader->ids[section->table];
    u64 *missing = &reader->missing[section->table];
    if (section->first < ids->len || section->first - ids->len > MISSING_IDS_MAX - *missing)
        return false;
    *missing += section->first - ids->len;
    g_array_set_size(ids, (guint)section->first);
    return true;
}

static bool read_section(struct reader *reader, struct cursor *content)
{
    struct section_header section = {};
    section.table = cursor_uleb(content);
    section.first = cursor_uleb(content);
    section.rows = cursor_uleb(content);
    section.column_count = cursor_uleb(content);
    for (u64 i = 0; i < section.column_count && !content->broken; i++) {
        struct cursor column = cursor_part(content, cursor_uleb(content));
        if (i < COLUMNS_MAX)
            section.columns[i] = column;
    }
    if (content->broken || section.rows > cursor_left(&section.columns[0]))
        return false;
    if (section.table >= TABLE_KINDS)
        return true;
    if (tables[section.table].has_ids && !skip_missing_ids(reader, &section))
        return false;

    u64 running[COLUMNS_MAX] = {};
    for (u64 i = 0; i < section.rows; i++)
        if (!read_row(reader, &section, section.first + i, running) ||
            (!++reader->rows && !budget_check(reader->budget, &reader->error)))
            return false;
    return true;
}

/* Takes the chunk at the cursor, if it is a good one. */
static bool read_chunk(struct reader *reader, struct cursor *file)
{
    struct cursor after = *file;
    struct bytes mark = cursor_bytes(&after, CHUNK_MARK_SIZE);
    struct bytes packed = cursor_bytes(&after, cursor_u32(&after));
    if (after.broken || memcmp(mark.data, CHUNK_MARK, mark.size) != 0)
        return false;
    u64 size = ZSTD_getFrameContentSize(packed.data, packed.size);
    if (size > CHUNK_CONTENT_MAX)
        return false;
    reader->budget->unpacked += size;
    if (!budget_check(reader->budget, &reader->error))
        return false;
    g_byte_array_set_size(reader->content, (guint)size);
    if (ZSTD_decompressDCtx(reader->decompressor, reader->content->data, size, packed.data,
                            packed.size) != size)
        return false;

    struct cursor content = cursor_over((struct bytes){reader->content->data, size});
    while (cursor_left(&content))
        if (!read_section(reader, &content))
            return false;
    *file = after;
    return true;
}

static struct profile *read_chunks(struct cursor file, struct budget *budget, GError **error)
{
    g_autoptr(GByteArray) content = g_byte_array_new();
    struct reader reader = {
        .profile = profile_new(), .decompressor = ZSTD_createDCtx(), .content = content, budget};
    for (int table = 0; table < TABLE_KINDS; table++)
        reader.ids[table] = g_array_set_size(g_array_new(false, true, sizeof(u32)), 1);

    while (cursor_left(&file) && !reader.error) {
        if (read_chunk(&reader, &file))
            continue;
        const u8 *next = memmem(file.at + 1, cursor_left(&file) - 1, CHUNK_MARK, CHUNK_MARK_SIZE);
        reader.profile->damaged_bytes +=
            cursor_bytes(&file, next ? (size_t)(next - file.at) : cursor_left(&file)).size;
    }

    for (int table = 0; table < TABLE_KINDS; table++)
        g_array_unref(reader.ids[table]);
    ZSTD_freeDCtx(reader.decompressor);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        g_clear_pointer(&reader.profile, profile_free);
    }
    return reader.profile;
}

struct profile *recording_read(struct bytes bytes, struct budget *budget, GError **error)
{
    struct cursor file = cursor_over(bytes);
    struct bytes magic = cursor_bytes(&file, RECORDING_MAGIC_SIZE);
    u32 version = cursor_u32(&file);
    if (file.broken || memcmp(magic.data, RECORDING_MAGIC, magic.size) != 0)
        fail(error, "not a wick recording");
    else if (version != RECORDING_VERSION)
        fail(error, "the recording has format version %u, and this wick reads version %d", version,
             RECORDING_VERSION);
    else
        return read_chunks(file, budget, error);
    return nullptr;
}
