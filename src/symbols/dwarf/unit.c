#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#include "isa/registers.h"
#include "symbols/dwarf/nesting.h"

enum {
    /* A first guess at the size of something whose end shows only as it is read. */
    GUESS = 4096,
    GUESS_GROWTH = 16,
};

/* Says whether something that ran out of its `guess` is worth reading again with the next. */
static bool guess_again(const struct cursor *cursor, u64 *guess, u64 limit)
{
    bool is_worthwhile = cursor->broken && *guess < limit;
    *guess *= GUESS_GROWTH;
    return is_worthwhile;
}

static const struct abbreviations *find_abbreviations(const struct unit *unit, u64 offset)
{
    struct lazy_section *section = &unit->file->sections[DEBUG_ABBREV];
    /* Recipes for skipping depend on the encoding, which units that share a table may not share. */
    struct encoding encoding = unit->encoding;
    void *key =
        GSIZE_TO_POINTER(offset << 2 | (encoding.offset_size == 8) << 1 | (encoding.version == 2));
    struct abbreviations *table = g_hash_table_lookup(unit->file->abbreviations, key);
    if (table)
        return table;
    struct cursor cursor;
    u64 guess = (u64)GUESS * 2;
    do {
        g_clear_pointer(&table, abbreviations_free);
        cursor = lazy_section_read(section, offset, guess);
        table = abbreviations_new(&cursor, encoding);
    } while (guess_again(&cursor, &guess, section->size));
    g_hash_table_insert(unit->file->abbreviations, key, table);
    return table;
}

static bool read_entry_at(const struct unit *unit, u64 offset, struct entry *entry)
{
    if (offset < unit->first_entry || offset >= unit->span.end)
        return false;
    const struct abbreviation *kind = nullptr;
    struct cursor cursor;
    u64 guess = GUESS / GUESS_GROWTH, left = unit->span.end - offset;
    do {
        cursor = lazy_section_read(&unit->file->sections[DEBUG_INFO], offset, MIN(guess, left));
        if ((kind = entry_begin(unit->abbreviations, &cursor)))
            entry_read(unit->abbreviations, kind, &cursor, entry);
    } while (kind && guess_again(&cursor, &guess, left));
    entry->offset = offset;
    return kind && !cursor.broken;
}

static bool read_header(struct unit *unit)
{
    enum {
        HEADER_MAX = 40
    };
    struct lazy_section *info = &unit->file->sections[DEBUG_INFO];
    struct cursor cursor = lazy_section_read(info, unit->span.start, HEADER_MAX);
    struct encoding *encoding = &unit->encoding;
    u64 length = dwarf_read_length(&cursor, &encoding->offset_size);
    unit->span.end = cursor_offset(&cursor) + MIN(length, info->size);
    encoding->version = cursor_u16(&cursor);
    u8 type = encoding->version >= 5 ? cursor_u8(&cursor) : DW_UT_compile;
    if (encoding->version >= 5)
        encoding->address_size = cursor_u8(&cursor);
    u64 abbreviations = cursor_uint(&cursor, encoding->offset_size);
    if (encoding->version < 5)
        encoding->address_size = cursor_u8(&cursor);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = cursor_u64(&cursor);
    unit->first_entry = cursor_offset(&cursor);

    if (cursor.broken || encoding->version < 2 || encoding->version > 5 ||
        encoding->address_size != WORD || type == DW_UT_type || type == DW_UT_split_type)
        return false;
    unit->abbreviations = find_abbreviations(unit, abbreviations);
    return true;
}

struct unit *unit_new(struct dwarf_file *file, u64 offset)
{
    owned(unit) unit = g_new(struct unit, 1);
    *unit = (struct unit){.file = file, .span.start = offset, .skeleton = unit};
    if (!read_header(unit) || !read_entry_at(unit, unit->first_entry, &unit->root))
        return nullptr;
    if (unit->root.at[SLOT_SPLIT_ID].form)
        unit->split_id = unit->root.at[SLOT_SPLIT_ID].number;
    return g_steal_pointer(&unit);
}

void unit_free(struct unit *unit)
{
    g_clear_pointer(&unit->nesting, nesting_free);
    g_free(unit);
}

void unit_qualify(const struct unit *unit, u64 offset, GString *name)
{
    u64 language = unit->root.at[SLOT_LANGUAGE].number;
    if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return;
    struct unit *own = dwarf_file_unit(unit->file, unit->span.start);
    if (!own->nesting)
        own->nesting = nesting_new(unit);
    nesting_qualify(own->nesting, offset, name);
}

struct cursor unit_entries(const struct unit *unit, u64 offset)
{
    return lazy_section_read(&unit->file->sections[DEBUG_INFO], offset, unit->span.end - offset);
}

static bool read_item(struct lazy_section *table, u64 base, u64 index, u8 size, u64 *item)
{
    struct cursor cursor = lazy_section_read(table, base + index * size, size);
    *item = cursor_uint(&cursor, size);
    return !cursor.broken;
}

/* A .dwo has one table of each kind, so its unit states no base: the table follows its header. */
static u64 table_base(const struct unit *unit, enum slot slot, u64 header_size)
{
    if (unit->skeleton == unit)
        return unit->root.at[slot].number;
    return unit->encoding.version < 5 ? 0 : header_size + (unit->encoding.offset_size == 8 ? 8 : 0);
}

const char *unit_string(const struct unit *unit, struct attribute attribute)
{
    struct lazy_section *sections = unit->file->sections;
    u64 offset = attribute.number;
    switch (attribute.form) {
    case DW_FORM_string:
        return (const char *)attribute.number;
    case DW_FORM_strp:
        return lazy_section_string(&sections[DEBUG_STR], offset);
    case DW_FORM_line_strp:
        return lazy_section_string(&sections[DEBUG_LINE_STR], offset);
    case DW_FORM_GNU_strp_alt:
        return unit->file->shared
                   ? lazy_section_string(&unit->file->shared->sections[DEBUG_STR], offset)
                   : nullptr;
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return read_item(&sections[DEBUG_STR_OFFSETS], table_base(unit, SLOT_STRINGS_BASE, 8),
                         attribute.number, unit->encoding.offset_size, &offset)
                   ? lazy_section_string(&sections[DEBUG_STR], offset)
                   : nullptr;
    default:
        return nullptr;
    }
}

const struct unit *unit_follow(const struct unit *unit, struct attribute reference,
                               struct entry *entry)
{
    u64 offset = reference.number;
    if (reference.form >= DW_FORM_ref1 && reference.form <= DW_FORM_ref_udata)
        offset += unit->span.start;
    else if (reference.form == DW_FORM_ref_addr)
        unit = span_has(unit->span, offset) ? unit : dwarf_file_unit_around(unit->file, offset);
    else if (reference.form == DW_FORM_GNU_ref_alt && unit->file->shared)
        unit = dwarf_file_unit_around(unit->file->shared, offset);
    else
        return nullptr;
    return unit && read_entry_at(unit, offset, entry) ? unit : nullptr;
}

static u64 indexed_address(const struct unit *unit, u64 index)
{
    const struct unit *skeleton = unit->skeleton;
    u64 address = 0;
    read_item(&skeleton->file->sections[DEBUG_ADDR], skeleton->root.at[SLOT_ADDRESSES_BASE].number,
              index, WORD, &address);
    return address;
}

static bool is_address(struct attribute attribute)
{
    return attribute.form == DW_FORM_addr || attribute.form == DW_FORM_addrx ||
           attribute.form == DW_FORM_GNU_addr_index ||
           (attribute.form >= DW_FORM_addrx1 && attribute.form <= DW_FORM_addrx4);
}

static u64 address_of(const struct unit *unit, struct attribute attribute)
{
    if (!is_address(attribute))
        return 0;
    return attribute.form == DW_FORM_addr ? attribute.number
                                          : indexed_address(unit, attribute.number);
}

/* A linker leaves 0 as the address of code that it discards. */
static void add_span(GArray *spans, u64 start, u64 end)
{
    if (start && start < end)
        g_array_append_vals(spans, &(struct span){start, end}, 1);
}

static void read_old_ranges(struct cursor *cursor, u64 base, GArray *spans)
{
    for (bool is_discarded = false;;) {
        u64 start = cursor_u64(cursor), end = cursor_u64(cursor);
        if (!start && !end)
            return;
        if (start == G_MAXUINT64)
            is_discarded = !(base = end);
        else if (!is_discarded)
            add_span(spans, base + start, base + end);
    }
}

static void read_range_list(const struct unit *unit, struct cursor *cursor, u64 base, GArray *spans)
{
    bool is_discarded = false;
    for (u8 kind; (kind = cursor_u8(cursor)) != DW_RLE_end_of_list;) {
        if (kind > DW_RLE_start_length)
            return;
        u64 start = kind >= DW_RLE_base_address ? cursor_u64(cursor) : cursor_uleb(cursor);
        if (kind <= DW_RLE_startx_length)
            start = indexed_address(unit, start);
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            is_discarded = !(base = start);
            continue;
        }
        u64 end = kind == DW_RLE_start_end ? cursor_u64(cursor) : cursor_uleb(cursor);
        if (kind == DW_RLE_startx_endx)
            end = indexed_address(unit, end);
        else if (kind == DW_RLE_startx_length || kind == DW_RLE_start_length)
            end += start;
        if (kind != DW_RLE_offset_pair)
            add_span(spans, start, end);
        else if (!is_discarded)
            add_span(spans, base + start, base + end);
    }
}

static void list_ranges(const struct unit *unit, struct attribute ranges, GArray *spans)
{
    const struct unit *skeleton = unit->skeleton;
    bool is_old = unit->encoding.version < 5;
    struct lazy_section *section =
        is_old ? &skeleton->file->sections[DEBUG_RANGES] : &unit->file->sections[DEBUG_RNGLISTS];
    u64 offset = ranges.number;
    if (is_old && skeleton != unit) {
        offset += skeleton->root.at[SLOT_RANGES_BASE].number;
    } else if (ranges.form == DW_FORM_rnglistx) {
        u64 table = table_base(unit, SLOT_RANGES_BASE, 12);
        if (!read_item(section, table, ranges.number, unit->encoding.offset_size, &offset))
            return;
        offset += table;
    }

    u64 base = address_of(skeleton, skeleton->root.at[SLOT_LOW_PC]), guess = GUESS;
    guint before = spans->len;
    struct cursor cursor;
    do {
        g_array_set_size(spans, before);
        cursor = lazy_section_read(section, offset, guess);
        if (is_old)
            read_old_ranges(&cursor, base, spans);
        else
            read_range_list(unit, &cursor, base, spans);
    } while (guess_again(&cursor, &guess, section->size));
    if (cursor.broken)
        g_array_set_size(spans, before);
}

void unit_list_code(const struct unit *unit, const struct entry *entry, GArray *spans)
{
    struct attribute high = entry->at[SLOT_HIGH_PC];
    if (entry->at[SLOT_RANGES].form) {
        list_ranges(unit, entry->at[SLOT_RANGES], spans);
    } else if (high.form) {
        u64 low = address_of(unit, entry->at[SLOT_LOW_PC]);
        add_span(spans, low, is_address(high) ? address_of(unit, high) : low + high.number);
    }
}
