#include "symbols/dwarf/forms.h"

#include <dwarf.h>

u8 form_size(u64 form, struct encoding encoding)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    default:
        return FORM_VARIES;
    }
}

static u64 read_varying(struct cursor *cursor, u64 form)
{
    switch (form) {
    case DW_FORM_string:
        return (u64)cursor_string(cursor);
    case DW_FORM_sdata:
        return (u64)cursor_sleb(cursor);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return cursor_uleb(cursor);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return cursor_bytes(cursor, cursor_uleb(cursor)).size;
    case DW_FORM_block1:
        return cursor_bytes(cursor, cursor_u8(cursor)).size;
    case DW_FORM_block2:
        return cursor_bytes(cursor, cursor_u16(cursor)).size;
    case DW_FORM_block4:
        return cursor_bytes(cursor, cursor_u32(cursor)).size;
    default:
        cursor_break(cursor);
        return 0;
    }
}

struct attribute form_read(struct cursor *cursor, u64 form, struct encoding encoding)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(cursor);
    struct attribute attribute = {.form = (u16)form};
    u8 size = form_size(form, encoding);
    if (size == FORM_VARIES)
        attribute.number = read_varying(cursor, form);
    else if (size == 4)
        attribute.number = cursor_u32(cursor);
    else if (size && size <= sizeof(u64))
        attribute.number = cursor_uint(cursor, size);
    else
        cursor_bytes(cursor, size);
    return attribute;
}
