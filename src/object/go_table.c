/*
 * The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime/symtab.go.
 */
#include "object/go_table.h"

#include "object/sections.h"

#define MAGIC_OF_1_18 0xfffffff0U
#define MAGIC_OF_1_20 0xfffffff1U
#define NO_DATA 0xffffffffU

/* Words of moduledata. Each part is a slice: its address, length and capacity. */
enum {
    MODULE_HEADER,
    MODULE_PARTS,
    MODULE_TEXT = 22,
    MODULE_FIRST_CANDIDATE = 38, /* for the base of functions' data, which moves between versions */
    MODULE_WORDS = 48,
};

enum part {
    PART_NAMES,
    PART_UNITS,
    PART_FILES,
    PART_SERIES,
    PART_FUNCTIONS,
    PART_COUNT,
};

enum {
    HEADER_MAX = 256,
    TABLE_MAX = 1 << 30,
    INLINE_SERIES = 2,
    INLINE_DATA = 3,
};

struct go_table {
    const struct object *object;
    u8 *copy;
    struct bytes parts[PART_COUNT];
    u64 text, data;
    u32 count;
    bool is_before_1_20;
};

static struct cursor cursor_in(const struct go_table *table, enum part part, u64 offset)
{
    struct cursor cursor = cursor_over(table->parts[part]);
    cursor_seek(&cursor, offset);
    return cursor;
}

static u32 number_in(const struct go_table *table, enum part part, u64 index)
{
    struct cursor cursor = cursor_in(table, part, index * sizeof(u32));
    return cursor_u32(&cursor);
}

/* nullptr unless a string starts there. */
static const char *string_in(const struct go_table *table, enum part part, u32 offset)
{
    struct cursor cursor = cursor_in(table, part, offset ? offset - 1 : 0);
    const char *string = offset && cursor_u8(&cursor) ? "" : cursor_string(&cursor);
    return *string ? string : nullptr;
}

static u64 start_of(const struct go_table *table, u32 index)
{
    return table->text + number_in(table, PART_FUNCTIONS, 2ULL * index);
}

u32 go_table_index(const struct go_table *table, u64 address)
{
    u32 low = 0;
    for (u32 high = table->count; low < high;) {
        u32 middle = low + (high - low) / 2;
        if (start_of(table, middle + 1) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool go_table_function(const struct go_table *table, u32 index, struct go_function *function)
{
    if (index >= table->count)
        return false;
    struct cursor record =
        cursor_in(table, PART_FUNCTIONS, number_in(table, PART_FUNCTIONS, 2ULL * index + 1));
    *function = (struct go_function){{start_of(table, index), start_of(table, index + 1)}};
    cursor_u32(&record); /* its start again */
    const char *name = string_in(table, PART_NAMES, cursor_u32(&record));
    function->name = name ? name : "";
    cursor_u32(&record); /* the size of its arguments */
    u32 recovery = cursor_u32(&record);
    function->recovery = recovery ? function->span.start + recovery : 0;
    cursor_copy(&record, function->series, GO_INLINED_CALL * sizeof(u32));
    u32 series_count = cursor_u32(&record);
    function->first_file = cursor_u32(&record);
    cursor_bytes(&record, table->is_before_1_20 ? 1 : 5); /* its first line, and its kind */
    u16 flags = cursor_u16(&record);
    function->is_top_frame = flags & 1;
    function->writes_sp = flags & 2;
    u8 data_count = cursor_u8(&record);

    struct cursor series = cursor_part(&record, (u64)series_count * sizeof(u32));
    cursor_bytes(&series, INLINE_SERIES * sizeof(u32));
    function->series[GO_INLINED_CALL] = cursor_u32(&series);
    cursor_bytes(&record, INLINE_DATA * sizeof(u32));
    function->inlined_calls = data_count > INLINE_DATA ? cursor_u32(&record) : NO_DATA;
    return true;
}

bool go_table_find(const struct go_table *table, u64 address, struct go_function *function)
{
    return go_table_function(table, go_table_index(table, address), function) &&
           span_has(function->span, address);
}

struct go_values go_values_begin(const struct go_table *table, const struct go_function *function,
                                 enum go_series series)
{
    u32 offset = function->series[series];
    return (struct go_values){{0, function->span.start},
                              -1,
                              cursor_in(table, PART_SERIES, offset ? offset : G_MAXUINT64)};
}

/* Each step is the change in value, with its sign in the lowest bit, and then a length. */
bool go_values_next(struct go_values *values)
{
    u32 change = (u32)cursor_uleb(&values->cursor);
    if (!change && values->span.start)
        return false;
    values->value = (s32)((u32)values->value + (change >> 1 ^ -(change & 1)));
    values->span =
        (struct span){values->span.end, values->span.end + (u32)cursor_uleb(&values->cursor)};
    return !values->cursor.broken;
}

s32 go_value_at(const struct go_table *table, const struct go_function *function,
                enum go_series series, u64 address)
{
    for (struct go_values values = go_values_begin(table, function, series);
         go_values_next(&values);)
        if (address < values.span.end)
            return values.value;
    return -1;
}

const char *go_file_at(const struct go_table *table, const struct go_function *function,
                       u64 address)
{
    s32 file = go_value_at(table, function, GO_FILE, address);
    return file < 0
               ? nullptr
               : string_in(table, PART_FILES,
                           number_in(table, PART_UNITS, (u64)function->first_file + (u32)file));
}

const char *go_inlined_call_at(const struct go_table *table, const struct go_function *function,
                               u64 *address)
{
    s32 number = go_value_at(table, function, GO_INLINED_CALL, *address);
    u32 words[5];
    size_t size = table->is_before_1_20 ? sizeof words : 4 * sizeof(u32);
    if (number < 0 || !table->data || function->inlined_calls == NO_DATA ||
        object_read(table->object, table->data + function->inlined_calls + (u64)number * size,
                    words, size) != size)
        return nullptr;
    const u32 *name_and_place = words + (table->is_before_1_20 ? 3 : 1);
    *address = function->span.start + name_and_place[1];
    /* A call comes after the one that it is in. */
    return span_has(function->span, *address) &&
                   go_value_at(table, function, GO_INLINED_CALL, *address) < number
               ? string_in(table, PART_NAMES, name_and_place[0])
               : nullptr;
}

/* Whether the first of the inlined calls all make sense. */
static bool has_sound_calls(const struct go_table *table)
{
    enum {
        ENOUGH = 64
    };
    unsigned seen = 0;
    struct go_function function;
    for (u32 i = 0; seen < ENOUGH && go_table_function(table, i, &function); i++)
        for (struct go_values calls = go_values_begin(table, &function, GO_INLINED_CALL);
             go_values_next(&calls); seen += calls.value >= 0)
            if (calls.value >= 0 && !go_inlined_call_at(table, &function, &(u64){calls.span.start}))
                return false;
    return true;
}

static struct go_table *read_module(const struct object *object, const u64 *module)
{
    u64 start = module[MODULE_HEADER];
    const u64 *slices = module + MODULE_PARTS, *last = slices + 3L * PART_FUNCTIONS;
    u32 header[4];
    u64 size = last[0] + last[1] - start;
    if (slices[0] - start - 1 > HEADER_MAX || size > TABLE_MAX ||
        size > (u64)object_status(object)->st_size ||
        object_read(object, start, header, sizeof header) != sizeof header ||
        (header[0] != MAGIC_OF_1_18 && header[0] != MAGIC_OF_1_20))
        return nullptr;
    struct go_table *table = g_new(struct go_table, 1);
    *table = (struct go_table){object, g_malloc(size), .text = module[MODULE_TEXT],
                               .is_before_1_20 = header[0] == MAGIC_OF_1_18};
    struct bytes copy = {table->copy, object_read(object, start, table->copy, size)};
    for (u64 part = 0; part < PART_COUNT; part++) {
        struct cursor cursor = cursor_over(copy);
        cursor_seek(&cursor, slices[3 * part] - start);
        table->parts[part] = cursor_bytes(&cursor, cursor_left(&cursor));
    }
    table->count = (u32)MIN(header[2], table->parts[PART_FUNCTIONS].size / (2 * sizeof(u32)));
    for (int word = MODULE_FIRST_CANDIDATE; word < MODULE_WORDS && !table->data; word++) {
        table->data = module[word];
        table->data = has_sound_calls(table) ? table->data : 0;
    }
    return table;
}

/* In a position-independent file, some linkers leave pointers to the relocations alone. */
static void relocate(Elf *elf, u64 address, u64 *words, size_t count)
{
    for (struct section table = {}; section_next(elf, &table);) {
        Elf_Data *data =
            table.header.sh_type == SHT_RELA ? elf_getdata(table.handle, nullptr) : nullptr;
        GElf_Rela entry;
        for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
            if (GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE &&
                (entry.r_offset - address) / sizeof *words < count)
                words[(entry.r_offset - address) / sizeof *words] = (u64)entry.r_addend;
    }
}

/* The table may have no section of its own, but moduledata points to all its parts. */
struct go_table *go_table_new(const struct object *object, Elf *elf)
{
    struct section section = section_by_name(elf, ".go.module");
    if (!section.handle)
        section = section_by_name(elf, ".noptrdata");
    struct bytes bytes = section_bytes(&section);
    if (!bytes.size)
        return nullptr;
    size_t count = bytes.size / sizeof(u64);
    g_autofree u64 *words = g_memdup2(bytes.data, bytes.size);
    relocate(elf, section.header.sh_addr, words, count);
    struct go_table *table = nullptr;
    for (size_t i = 0; !table && i + MODULE_WORDS <= count; i++)
        table = read_module(object, words + i);
    return table;
}

void go_table_free(struct go_table *table)
{
    g_free(table->copy);
    g_free(table);
}
