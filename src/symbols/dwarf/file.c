#include "symbols/dwarf/file.h"

#include "base/search.h"
#include "symbols/dwarf/unit.h"

enum {
    LENGTH_MAX = 12 /* bytes */
};

static int classify(const char *name)
{
    static const char *const names[DEBUG_SECTIONS] = {"info",     "abbrev",   "str",  "str_offsets",
                                                      "line",     "line_str", "addr", "ranges",
                                                      "rnglists", "aranges"};
    if (!g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, ".zdebug_"))
        return -1;
    name = strchr(name, '_') + 1;
    size_t length = strlen(name) - (g_str_has_suffix(name, ".dwo") ? strlen(".dwo") : 0);
    for (int i = 0; i < DEBUG_SECTIONS; i++)
        if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
            return i;
    return -1;
}

struct dwarf_file *dwarf_file_new(const struct object *object)
{
    struct dwarf_file *file = g_new0(struct dwarf_file, 1);
    file->units = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)unit_free);
    file->abbreviations =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)abbreviations_free);
    file->unit_offsets = g_array_new(false, false, sizeof(u64));
    /* Of several with one name, as gcc puts in a .dwo, the last has the code and the rest types. */
    g_autoptr(Elf) elf = object_is_native(object) ? object_begin_elf(object) : nullptr;
    for (struct section section = {}; section_next(elf, &section);) {
        int kind = classify(section_name(elf, &section));
        if (kind >= 0)
            lazy_section_init(&file->sections[kind], object, elf, &section);
    }
    return file;
}

void dwarf_file_free(struct dwarf_file *file)
{
    g_hash_table_unref(file->units);
    g_hash_table_unref(file->abbreviations);
    g_array_unref(file->unit_offsets);
    for (int i = 0; i < DEBUG_SECTIONS; i++)
        lazy_section_clear(&file->sections[i]);
    g_free(file);
}

u64 dwarf_read_length(struct cursor *cursor, u8 *offset_size)
{
    u64 length = cursor_u32(cursor);
    *offset_size = length == 0xffffffff ? 8 : 4;
    return *offset_size == 8 ? cursor_u64(cursor) : length;
}

struct cursor dwarf_read_unit(struct lazy_section *section, u64 offset, u8 *offset_size)
{
    struct cursor head = lazy_section_read(section, offset, LENGTH_MAX);
    u64 length = dwarf_read_length(&head, offset_size);
    return head.broken ? head : lazy_section_read(section, cursor_offset(&head), length);
}

struct unit *dwarf_file_unit(struct dwarf_file *file, u64 offset)
{
    struct unit *unit = g_hash_table_lookup(file->units, GSIZE_TO_POINTER(offset));
    if (!unit && (unit = unit_new(file, offset)))
        g_hash_table_insert(file->units, GSIZE_TO_POINTER(offset), unit);
    return unit;
}

static void list_units_through(struct dwarf_file *file, u64 offset)
{
    struct lazy_section *info = &file->sections[DEBUG_INFO];
    while (file->next_unit <= offset && file->next_unit < info->size) {
        u8 offset_size = 0;
        struct cursor head = lazy_section_read(info, file->next_unit, LENGTH_MAX);
        u64 length = dwarf_read_length(&head, &offset_size);
        g_array_append_val(file->unit_offsets, file->next_unit);
        bool is_sane = !head.broken && length && length < info->size;
        file->next_unit = is_sane ? cursor_offset(&head) + length : G_MAXUINT64;
    }
}

struct unit *dwarf_file_unit_around(struct dwarf_file *file, u64 offset)
{
    list_units_through(file, offset);
    size_t after = array_count_at_or_below(file->unit_offsets, u64, offset);
    return after ? dwarf_file_unit(file, g_array_index(file->unit_offsets, u64, after - 1))
                 : nullptr;
}

const GArray *dwarf_file_unit_offsets(struct dwarf_file *file)
{
    list_units_through(file, G_MAXUINT64);
    return file->unit_offsets;
}
