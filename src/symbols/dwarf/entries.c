/*
 * Most entries describe types and are only passed over, so each kind gets a short recipe for that.
 */
#include "symbols/dwarf/entries.h"

#include <dwarf.h>

#include "base/search.h"

struct field {
    s32 constant;
    u16 form;
    u8 slot;
};

/* Pass over `size` bytes, and then over a value of `form` unless that is 0. */
struct skip {
    u16 size, form;
};

struct abbreviations {
    struct encoding encoding;
    GArray *kinds, *fields, *skips;
};

static u8 slot_of(u64 attribute)
{
    enum {
        AT_GHC_SPAN = 0x2b00,
        AT_GHC_PARENT = 0x2b20,
    };
    static const u8 span[] = {SLOT_NAME, SLOT_CALL_LINE, SLOT_COLUMN, SLOT_LAST_LINE,
                              SLOT_LAST_COLUMN};
    if (attribute - AT_GHC_SPAN < sizeof span)
        return span[attribute - AT_GHC_SPAN];
    switch (attribute) {
    case DW_AT_low_pc:
        return SLOT_LOW_PC;
    case DW_AT_high_pc:
        return SLOT_HIGH_PC;
    case DW_AT_ranges:
        return SLOT_RANGES;
    case DW_AT_name:
        return SLOT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return SLOT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
    case AT_GHC_PARENT:
        return SLOT_ORIGIN;
    case DW_AT_call_file:
        return SLOT_CALL_FILE;
    case DW_AT_call_line:
        return SLOT_CALL_LINE;
    case DW_AT_language:
        return SLOT_LANGUAGE;
    case DW_AT_stmt_list:
        return SLOT_LINES;
    case DW_AT_comp_dir:
        return SLOT_DIRECTORY;
    case DW_AT_str_offsets_base:
        return SLOT_STRINGS_BASE;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return SLOT_ADDRESSES_BASE;
    case DW_AT_rnglists_base:
    case DW_AT_GNU_ranges_base:
        return SLOT_RANGES_BASE;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return SLOT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return SLOT_SPLIT_ID;
    default:
        return SLOT_COUNT;
    }
}

static void read_fields(struct abbreviations *table, struct abbreviation *kind,
                        struct cursor *cursor)
{
    enum {
        FIELDS_MAX = 256 /* which keeps a skip's size in range */
    };
    struct skip skip = {};
    for (;; kind->field_count++) {
        u64 attribute = cursor_uleb(cursor), form = cursor_uleb(cursor);
        if (kind->field_count == FIELDS_MAX || form > G_MAXUINT16)
            cursor_break(cursor);
        if (!form || cursor->broken)
            break;
        struct field field = {form == DW_FORM_implicit_const ? (s32)cursor_sleb(cursor) : 0,
                              (u16)form, slot_of(attribute)};
        g_array_append_val(table->fields, field);
        kind->has_code |= field.slot == SLOT_HIGH_PC || field.slot == SLOT_RANGES;

        u8 size = form_size(form, table->encoding);
        if (size != FORM_VARIES) {
            skip.size += size;
            continue;
        }
        skip.form = field.form;
        g_array_append_val(table->skips, skip);
        skip = (struct skip){};
    }
    if (skip.size)
        g_array_append_val(table->skips, skip);
    kind->skip_count = table->skips->len - kind->first_skip;
}

struct abbreviations *abbreviations_new(struct cursor *cursor, struct encoding encoding)
{
    struct abbreviations *table = g_new(struct abbreviations, 1);
    *table =
        (struct abbreviations){encoding, g_array_new(false, false, sizeof(struct abbreviation)),
                               g_array_new(false, false, sizeof(struct field)),
                               g_array_new(false, false, sizeof(struct skip))};
    for (u64 code; (code = cursor_uleb(cursor));) {
        struct abbreviation kind = {code, .first_field = table->fields->len,
                                    .first_skip = table->skips->len};
        kind.tag = (u16)cursor_uleb(cursor);
        kind.has_children = cursor_u8(cursor);
        read_fields(table, &kind, cursor);
        if (!cursor->broken)
            g_array_append_val(table->kinds, kind);
    }
    array_sort_by_address(table->kinds);
    return table;
}

void abbreviations_free(struct abbreviations *table)
{
    g_array_unref(table->kinds);
    g_array_unref(table->fields);
    g_array_unref(table->skips);
    g_free(table);
}

const struct abbreviation *entry_begin(const struct abbreviations *table, struct cursor *cursor)
{
    const struct abbreviation *kinds = (const struct abbreviation *)table->kinds->data;
    u64 code = cursor_uleb(cursor);
    if (!code)
        return nullptr;
    /* Codes nearly always count up from 1. */
    if (code <= table->kinds->len && kinds[code - 1].code == code)
        return &kinds[code - 1];
    size_t after = array_count_at_or_below(table->kinds, struct abbreviation, code);
    if (after && kinds[after - 1].code == code)
        return &kinds[after - 1];
    cursor_break(cursor);
    return nullptr;
}

void entry_read(const struct abbreviations *table, const struct abbreviation *kind,
                struct cursor *cursor, struct entry *entry)
{
    *entry = (struct entry){};
    for (u32 i = 0; i < kind->field_count; i++) {
        const struct field *field =
            &g_array_index(table->fields, struct field, kind->first_field + i);
        struct attribute value = field->form == DW_FORM_implicit_const
                                     ? (struct attribute){(u64)field->constant, field->form}
                                     : form_read(cursor, field->form, table->encoding);
        if (field->slot != SLOT_COUNT && !cursor->broken)
            entry->at[field->slot] = value;
    }
}

void entry_skip(const struct abbreviations *table, const struct abbreviation *kind,
                struct cursor *cursor)
{
    for (u32 i = 0; i < kind->skip_count; i++) {
        struct skip skip = g_array_index(table->skips, struct skip, kind->first_skip + i);
        cursor_bytes(cursor, skip.size);
        if (skip.form)
            form_read(cursor, skip.form, table->encoding);
    }
}
