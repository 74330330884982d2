#include "unwind/landing_pads.h"

#include <dwarf.h>

enum {
    HEADER_MAX = 32,
    TABLE_MAX = 16 << 20,
};

void landing_pads_find(const struct fde *fde, struct text_source image, GArray *pads)
{
    u8 start[HEADER_MAX];
    if (!fde->language_data)
        return;
    struct cfi_section header = {
        {start, image.read(image.context, fde->language_data, start, sizeof start)},
        fde->language_data};
    struct cursor cursor = cursor_over(header.bytes);
    u8 encoding = cursor_u8(&cursor);
    u64 base =
        encoding == DW_EH_PE_omit ? fde->span.start : cfi_read_pointer(&header, &cursor, encoding);
    if (cursor_u8(&cursor) != DW_EH_PE_omit)
        cursor_uleb(&cursor); /* where the types are */
    encoding = cursor_u8(&cursor);
    u64 size = cursor_uleb(&cursor), address = header.address + cursor_offset(&cursor);
    if (cursor.broken || !size || size > TABLE_MAX)
        return;

    g_autofree u8 *bytes = g_malloc(size);
    struct cfi_section table = {{bytes, image.read(image.context, address, bytes, size)}, address};
    for (cursor = cursor_over(table.bytes); cursor_left(&cursor);) {
        cfi_read_pointer(&table, &cursor, encoding); /* the start of the calls that it is for */
        cfi_read_pointer(&table, &cursor, encoding); /* and their length */
        u64 offset = cfi_read_pointer(&table, &cursor, encoding), pad = base + offset;
        cursor_uleb(&cursor); /* the action */
        if (offset && !cursor.broken)
            g_array_append_val(pads, pad);
    }
}
