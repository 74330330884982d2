/*
 * A profile asks about a few thousand addresses, in a file that may describe millions. So nothing
 * is read until an address needs it, and what is kept is a small index and not the data. Every byte
 * goes through a bounded cursor: damage costs the names in that unit, and no more.
 */
#include "symbols/dwarf/dwarf.h"

#include <dwarf.h>

#include "base/search.h"
#include "symbols/dwarf/ghc_blocks.h"
#include "symbols/dwarf/scopes.h"

struct unit_range {
    struct span span;
    u64 offset;
};

/* A unit that has code, once an address has fallen in it. */
struct compilation {
    const struct unit *unit;
    struct lines *lines;
    struct scopes *scopes;
    struct ghc_blocks *blocks; /* in place of those */
    struct object *split_object;
    struct dwarf_file *split_file;
};

struct dwarf {
    const struct debug_search *search;
    GPtrArray *notes;
    bool has_noted_split;
    struct dwarf_file *file;
    struct object *shared_object;
    GArray *ranges;
    GHashTable
        *listed; /* the units that .debug_aranges has; nullptr once the rest have been added */
    GHashTable *compilations;
    GArray *chain;
};

static void compilation_free(void *pointer)
{
    struct compilation *compilation = pointer;
    g_clear_pointer(&compilation->lines, lines_free);
    g_clear_pointer(&compilation->scopes, scopes_free);
    g_clear_pointer(&compilation->blocks, ghc_blocks_free);
    g_clear_pointer(&compilation->split_file, dwarf_file_free);
    g_clear_pointer(&compilation->split_object, object_free);
    g_free(compilation);
}

static void read_aranges(struct dwarf *dwarf)
{
    enum {
        PAIR_SIZE = 16
    };
    struct cursor all = lazy_section_read(&dwarf->file->sections[DEBUG_ARANGES], 0, G_MAXUINT64);
    while (cursor_left(&all)) {
        u8 offset_size = 0;
        size_t start = cursor_offset(&all);
        struct cursor set = cursor_part(&all, dwarf_read_length(&all, &offset_size));
        cursor_u16(&set); /* the version */
        struct unit_range range = {.offset = cursor_uint(&set, offset_size)};
        cursor_u16(&set); /* the sizes of an address and a segment */
        cursor_bytes(&set, (start - cursor_offset(&set)) % PAIR_SIZE);
        g_hash_table_add(dwarf->listed, GSIZE_TO_POINTER(range.offset));
        while (cursor_left(&set) >= PAIR_SIZE) {
            range.span.start = cursor_u64(&set);
            range.span.end = range.span.start + cursor_u64(&set);
            if (range.span.start && range.span.start < range.span.end)
                g_array_append_val(dwarf->ranges, range);
        }
    }
    spans_seal(dwarf->ranges);
}

/* clang writes no .debug_aranges, and a program may be built by several compilers. */
static void add_unlisted_units(struct dwarf *dwarf)
{
    const GArray *offsets = dwarf_file_unit_offsets(dwarf->file);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct span));
    for (guint i = 0; i < offsets->len; i++) {
        u64 offset = g_array_index(offsets, u64, i);
        const struct unit *unit = g_hash_table_contains(dwarf->listed, GSIZE_TO_POINTER(offset))
                                      ? nullptr
                                      : dwarf_file_unit(dwarf->file, offset);
        if (unit)
            unit_list_code(unit, &unit->root, spans);
        for (; spans->len; g_array_set_size(spans, spans->len - 1)) {
            struct unit_range range = {g_array_index(spans, struct span, spans->len - 1), offset};
            g_array_append_val(dwarf->ranges, range);
        }
    }
    spans_seal(dwarf->ranges);
    g_clear_pointer(&dwarf->listed, g_hash_table_unref);
}

static void open_shared(struct dwarf *dwarf, const struct debug_file *file)
{
    g_autofree char *id = debugfile_shared_id(file->object);
    dwarf->shared_object = id ? debugfile_find_shared(dwarf->search, file) : nullptr;
    if (dwarf->shared_object)
        dwarf->file->shared = dwarf_file_new(dwarf->shared_object);
    else if (id)
        g_ptr_array_add(dwarf->notes,
                        g_strdup_printf("%s lacks names of inlined calls: its dwz file "
                                        "with build id %s was not found",
                                        dwarf->search->path, id));
}

struct dwarf *dwarf_new(const struct debug_search *search, const struct debug_file *file,
                        GPtrArray *notes)
{
    struct dwarf *dwarf = g_new(struct dwarf, 1);
    *dwarf = (struct dwarf){.search = search,
                            .notes = notes,
                            .file = dwarf_file_new(file->object),
                            .ranges = g_array_new(false, false, sizeof(struct unit_range)),
                            .listed = g_hash_table_new(nullptr, nullptr),
                            .compilations =
                                g_hash_table_new_full(nullptr, nullptr, nullptr, compilation_free),
                            .chain = g_array_new(false, false, sizeof(struct scope))};
    lazy_section_prefetch(&dwarf->file->sections[DEBUG_INFO]);
    open_shared(dwarf, file);
    read_aranges(dwarf);
    return dwarf;
}

void dwarf_free(struct dwarf *dwarf)
{
    g_hash_table_unref(dwarf->compilations);
    g_clear_pointer(&dwarf->listed, g_hash_table_unref);
    g_array_unref(dwarf->ranges);
    g_array_unref(dwarf->chain);
    g_clear_pointer(&dwarf->file->shared, dwarf_file_free);
    g_clear_pointer(&dwarf->shared_object, object_free);
    dwarf_file_free(dwarf->file);
    g_free(dwarf);
}

void dwarf_unpack(struct dwarf *dwarf)
{
    for (int i = 0; i < DEBUG_SECTIONS; i++)
        if (i != DEBUG_INFO) /* which is under way */
            lazy_section_read(&dwarf->file->sections[i], 0, 1);
}

static bool accept_split(struct object *candidate, void *context)
{
    struct compilation *compilation = context;
    owned(object) object = candidate;
    owned(dwarf_file) file = dwarf_file_new(object);
    const GArray *offsets = dwarf_file_unit_offsets(file);
    for (guint i = 0; i < offsets->len; i++) {
        struct unit *unit = dwarf_file_unit(file, g_array_index(offsets, u64, i));
        if (!unit || unit->split_id != compilation->unit->split_id)
            continue;
        unit->skeleton = compilation->unit;
        compilation->scopes = scopes_new(unit);
        compilation->split_file = g_steal_pointer(&file);
        compilation->split_object = g_steal_pointer(&object);
        return true;
    }
    return false;
}

static void open_split(struct dwarf *dwarf, struct compilation *compilation, const char *name)
{
    const struct unit *unit = compilation->unit;
    const char *directory = unit_string(unit, unit->root.at[SLOT_DIRECTORY]);
    if (debugfile_find_split(dwarf->search, directory, name, accept_split, compilation) ||
        dwarf->has_noted_split)
        return;
    dwarf->has_noted_split = true;
    g_ptr_array_add(
        dwarf->notes,
        g_strdup_printf("%s lacks inlined calls: %s is missing, or is from another build",
                        dwarf->search->path, name));
}

static struct compilation *find_compilation(struct dwarf *dwarf, u64 address)
{
    if (dwarf->listed && !spans_find(dwarf->ranges, address))
        add_unlisted_units(dwarf);
    const struct unit_range *range = spans_find(dwarf->ranges, address);
    const struct unit *unit = range ? dwarf_file_unit(dwarf->file, range->offset) : nullptr;
    struct compilation *compilation = g_hash_table_lookup(dwarf->compilations, unit);
    if (compilation || !unit)
        return compilation;

    compilation = g_new(struct compilation, 1);
    *compilation = (struct compilation){unit, lines_new(unit)};
    const char *split_name = unit_string(unit, unit->root.at[SLOT_SPLIT_NAME]);
    if (split_name)
        open_split(dwarf, compilation, split_name);
    if (unit->root.at[SLOT_LANGUAGE].number == DW_LANG_Haskell)
        compilation->blocks = ghc_blocks_new(unit);
    else if (!compilation->scopes)
        compilation->scopes = scopes_new(unit);
    g_hash_table_insert(dwarf->compilations, (void *)unit, compilation);
    return compilation;
}

void dwarf_describe(struct dwarf *dwarf, u64 address, bool names_function, GArray *frames)
{
    struct compilation *compilation = find_compilation(dwarf, address);
    if (!compilation)
        return;
    if (compilation->blocks) {
        ghc_blocks_describe(compilation->blocks, compilation->lines, address, frames);
        return;
    }
    GArray *chain = g_array_set_size(dwarf->chain, 0);
    scopes_find(compilation->scopes, address, names_function, chain);
    const struct scope *scopes = (const struct scope *)chain->data;

    /* A frame is at the line where the next was inlined, and the last is where the table says. */
    for (guint i = 0; i < MAX(chain->len, 1); i++) {
        struct source_line source =
            i + 1 < chain->len ? scopes[i + 1].call : (struct source_line){};
        bool has_line = i + 1 < chain->len || lines_find(compilation->lines, address, &source);

        struct source_frame frame = {
            i < chain->len ? scopes[i].name : nullptr,
            has_line ? lines_path(compilation->lines, source.file) : nullptr, source.line};
        g_array_append_val(frames, frame);
    }
}
