#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/search.h"

struct index_entry {
    u64 start;
    u32 offset;
    u32 in_debug_frame;
};

struct cfi {
    struct cfi_sections sections;
    GArray *index;
};

struct header {
    u64 eh_frame, count;
    u8 encoding;
    struct cursor table;
};

static struct header read_header(const struct cfi_section *section)
{
    struct cursor cursor = cursor_over(section->bytes);
    if (cursor_u8(&cursor) != 1)
        return (struct header){};
    u8 pointer_encoding = cursor_u8(&cursor), count_encoding = cursor_u8(&cursor);
    struct header header = {.encoding = cursor_u8(&cursor)};
    header.eh_frame = cfi_read_pointer(section, &cursor, pointer_encoding);
    if (count_encoding != DW_EH_PE_omit)
        header.count = cfi_read_pointer(section, &cursor, count_encoding);
    header.table = cursor;
    return header;
}

u64 cfi_locate_eh_frame(const struct cfi_section *eh_frame_hdr)
{
    return read_header(eh_frame_hdr).eh_frame;
}

/* There can be a million, and every linker gives them the same encoding. */
static u64 read_table_entry(const struct cfi_section *section, struct header *header)
{
    return header->encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)
               ? section->address + (u64)cursor_int(&header->table, 4)
               : cfi_read_pointer(section, &header->table, header->encoding);
}

/* The linker has already sorted the header's table, which spares a pass over .eh_frame. */
static bool index_from_header(struct cfi *cfi)
{
    const struct cfi_section *section = &cfi->sections.eh_frame_hdr;
    struct header header = read_header(section);
    if (!header.count || header.count > cursor_left(&header.table) / 2)
        return false;

    g_array_set_size(cfi->index, (guint)header.count);
    struct index_entry *entries = (struct index_entry *)cfi->index->data;
    for (u64 i = 0; i < header.count; i++) {
        u64 start = read_table_entry(section, &header), fde = read_table_entry(section, &header);
        entries[i] =
            (struct index_entry){start, (u32)(fde - cfi->sections.eh_frame.address), false};
        if (header.table.broken || (i && start < entries[i - 1].start)) {
            g_array_set_size(cfi->index, 0);
            return false;
        }
    }
    return true;
}

/* Adds the FDEs for code that the index does not cover yet. */
static void index_by_scanning(struct cfi *cfi, const struct cfi_section *section)
{
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(struct index_entry));
    for (u64 offset = 0, next; (next = fde_next_offset(section, offset)); offset = next) {
        struct fde fde, known;
        if (!fde_parse(section, offset, &fde) || cfi_find(cfi, fde.span.start, &known))
            continue;
        struct index_entry entry = {fde.span.start, (u32)offset, section->is_debug_frame};
        g_array_append_val(added, entry);
    }
    if (added->len) {
        g_array_append_vals(cfi->index, added->data, added->len);
        array_sort_by_address(cfi->index);
    }
}

struct cfi *cfi_new(const struct cfi_sections *sections)
{
    struct cfi *cfi = g_new(struct cfi, 1);
    cfi->sections = *sections;
    cfi->sections.debug_frame.is_debug_frame = true;
    cfi->index = g_array_new(false, false, sizeof(struct index_entry));
    if (!index_from_header(cfi))
        index_by_scanning(cfi, &cfi->sections.eh_frame);
    index_by_scanning(cfi, &cfi->sections.debug_frame);
    return cfi;
}

void cfi_free(struct cfi *cfi)
{
    g_array_unref(cfi->index);
    g_free(cfi);
}

static bool parse_indexed(const struct cfi *cfi, size_t index, struct fde *fde)
{
    const struct index_entry *entry = &g_array_index(cfi->index, struct index_entry, index);
    return fde_parse(entry->in_debug_frame ? &cfi->sections.debug_frame : &cfi->sections.eh_frame,
                     entry->offset, fde);
}

/* The index just past the last usable FDE that starts at or below `address`, or 0. */
static size_t find_last(const struct cfi *cfi, u64 address, struct fde *fde)
{
    size_t after = array_count_at_or_below(cfi->index, struct index_entry, address);
    while (after && !parse_indexed(cfi, after - 1, fde))
        after--;
    return after;
}

bool cfi_find(const struct cfi *cfi, u64 address, struct fde *fde)
{
    return find_last(cfi, address, fde) && span_has(fde->span, address);
}

struct span cfi_gap(const struct cfi *cfi, u64 address)
{
    struct fde fde;
    struct span gap = {find_last(cfi, address, &fde) ? fde.span.end : 0, ~0ULL};
    struct cfi_range above = cfi_range_begin(cfi, (struct span){address, ~0ULL});
    if (cfi_range_next(&above, &fde))
        gap.end = fde.span.start;
    return gap;
}

struct cfi_range cfi_range_begin(const struct cfi *cfi, struct span span)
{
    struct fde fde;
    size_t after = find_last(cfi, span.start, &fde);
    return (struct cfi_range){cfi, span, after ? after - 1 : 0};
}

bool cfi_range_next(struct cfi_range *range, struct fde *fde)
{
    while (range->index < range->cfi->index->len)
        if (parse_indexed(range->cfi, range->index++, fde) && fde->span.end > range->span.start)
            return fde->span.start < range->span.end;
    return false;
}
