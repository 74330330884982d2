/* The layouts are those of DWARF 5, 6.4.1, and of the Linux Standard Base's "Exception Frames". */
#include "unwind/fde.h"

#include <dwarf.h>

#include "isa/registers.h"

enum {
    FORMAT_MASK = 0x0f,
    RELATION_MASK = 0x70,
};

static u64 read_number(struct cursor *cursor, u8 encoding)
{
    if ((encoding & RELATION_MASK) == DW_EH_PE_aligned)
        cursor_bytes(cursor, -cursor_offset(cursor) % WORD);
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return (u64)cursor_int(cursor, 4);
    case DW_EH_PE_sdata2:
        return (u64)cursor_int(cursor, 2);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (u64)cursor_sleb(cursor);
    default:
        cursor_break(cursor);
        return 0;
    }
}

u64 cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor, u8 encoding)
{
    u64 here = section->address + cursor_offset(cursor);
    u64 number = read_number(cursor, encoding);
    switch (encoding & ~FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_aligned:
        return number;
    case DW_EH_PE_pcrel:
        return here + number;
    case DW_EH_PE_datarel: /* only .eh_frame_hdr uses it, and counts from its own start */
        return section->address + number;
    default:
        cursor_break(cursor);
        return 0;
    }
}

struct entry {
    struct cursor body; /* what follows the CIE pointer */
    bool is_common;
    u64 common_offset;
};

static struct entry read_entry(const struct cfi_section *section, u64 offset)
{
    struct cursor cursor = cursor_over(section->bytes);
    cursor_seek(&cursor, offset);
    u64 length = cursor_u32(&cursor);
    bool is_64_bit = length == 0xffffffff;
    struct entry entry = {.body = cursor_part(&cursor, is_64_bit ? cursor_u64(&cursor) : length)};

    if (section->is_debug_frame) {
        entry.common_offset = is_64_bit ? cursor_u64(&entry.body) : cursor_u32(&entry.body);
        entry.is_common = entry.common_offset == (is_64_bit ? ~0ULL : 0xffffffff);
    } else {
        u64 here = cursor_offset(&entry.body), distance = cursor_u32(&entry.body);
        entry.common_offset = here - distance;
        entry.is_common = distance == 0;
    }
    return entry;
}

u64 fde_next_offset(const struct cfi_section *section, u64 offset)
{
    struct entry entry = read_entry(section, offset);
    return entry.body.broken ? 0 : cursor_offset(&entry.body) + cursor_left(&entry.body);
}

static bool parse_augmentation(const char *letters, struct cursor data, struct fde *fde)
{
    for (; *letters; letters++) {
        switch (*letters) {
        case 'R':
            fde->pointer_encoding = cursor_u8(&data);
            break;
        case 'S':
            fde->is_signal_frame = true;
            break;
        case 'P': /* the personality routine */
            read_number(&data, cursor_u8(&data));
            break;
        case 'L': /* how the pointer to the landing pads is encoded */
            fde->language_encoding = cursor_u8(&data);
            break;
        default:
            return false;
        }
    }
    return !data.broken;
}

/* `has_data` says whether the CIE's FDEs have augmentation data. */
static bool parse_common(u64 offset, struct fde *fde, bool *has_data)
{
    struct entry entry = read_entry(fde->section, offset);
    struct cursor *body = &entry.body;
    u8 version = cursor_u8(body);
    const char *augmentation = cursor_string(body);
    if (!entry.is_common || (version != 1 && version != 3 && version != 4))
        return false;
    if (version == 4 && (cursor_u8(body) != WORD || cursor_u8(body) != 0))
        return false; /* the sizes of an address and of a segment selector */

    fde->code_alignment = cursor_uleb(body);
    fde->data_alignment = cursor_sleb(body);
    fde->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    *has_data = *augmentation == 'z';
    struct cursor data = cursor_part(body, *has_data ? cursor_uleb(body) : 0);
    fde->common_instructions = *body;
    return parse_augmentation(augmentation + *has_data, data, fde) && !body->broken &&
           fde->return_column < REG_COUNT;
}

bool fde_parse(const struct cfi_section *section, u64 offset, struct fde *fde)
{
    *fde = (struct fde){.section = section, .language_encoding = DW_EH_PE_omit};
    struct entry entry = read_entry(section, offset);
    bool has_data = false;
    if (entry.is_common || !parse_common(entry.common_offset, fde, &has_data))
        return false;

    struct cursor *body = &entry.body;
    fde->span.start = cfi_read_pointer(section, body, fde->pointer_encoding);
    fde->span.end = fde->span.start + read_number(body, fde->pointer_encoding & FORMAT_MASK);
    struct cursor data = cursor_part(body, has_data ? cursor_uleb(body) : 0), peek = data;
    if (fde->language_encoding != DW_EH_PE_omit && read_number(&peek, fde->language_encoding))
        fde->language_data = cfi_read_pointer(section, &data, fde->language_encoding);
    fde->instructions = *body;
    /* A linker leaves address 0 in the entries of code that it discards. */
    return !body->broken && fde->span.start && fde->span.start < fde->span.end;
}
