#include "object/notes.h"

#include <elf.h>
#include <glib.h>

char *build_id_format(struct bytes id)
{
    GString *text = g_string_sized_new(2 * id.size);
    for (size_t i = 0; i < id.size; i++) {
        g_string_append_c(text, "0123456789abcdef"[id.data[i] >> 4]);
        g_string_append_c(text, "0123456789abcdef"[id.data[i] & 15]);
    }
    return g_string_free(text, false);
}

static struct bytes padded_field(struct cursor *cursor, u32 size)
{
    struct bytes field = cursor_bytes(cursor, size);
    cursor_bytes(cursor, MIN(-size % 4, cursor_left(cursor)));
    return field;
}

char *notes_find_build_id(struct bytes notes)
{
    struct cursor cursor = cursor_over(notes);
    while (cursor_left(&cursor)) {
        Elf64_Nhdr note;
        cursor_copy(&cursor, &note, sizeof note);
        struct bytes owner = padded_field(&cursor, note.n_namesz);
        struct bytes content = padded_field(&cursor, note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && content.size && owner.size == sizeof ELF_NOTE_GNU &&
            memcmp(owner.data, ELF_NOTE_GNU, owner.size) == 0)
            return build_id_format(content);
    }
    return nullptr;
}
