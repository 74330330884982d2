/*
 * A line table is a program (DWARF 5, 6.2), and its rows would take twenty times its size. It is
 * run once to leave a bookmark every few rows, and a lookup runs on from the nearest one.
 */
#include "symbols/dwarf/lines.h"

#include <dwarf.h>

#include "base/search.h"

enum {
    ROWS_PER_BOOKMARK = 32
};

struct path {
    struct attribute name;
    u64 directory;
    char *joined;
};

struct bookmark {
    struct span span; /* starts at the address of the row that has just been made */
    u32 offset;
    struct source_line source;
};

struct lines {
    const struct unit *unit;
    struct encoding encoding;
    u8 instruction_size, line_range, opcode_base;
    s8 line_base;
    struct bytes operand_counts;
    struct cursor program;
    GArray *directories, *files, *bookmarks;
};

struct machine {
    struct cursor code;
    u64 address;
    struct source_line source;
    bool has_ended; /* the last row marks the end of a sequence */
};

static void read_paths(const struct lines *lines, struct cursor *header, GArray *paths)
{
    u8 field_count = cursor_u8(header);
    struct cursor format = *header;
    for (int i = 0; i < 2 * field_count; i++)
        cursor_uleb(header);
    for (u64 count = cursor_uleb(header); count && count <= cursor_left(header); count--) {
        struct cursor fields = format;
        struct path path = {};
        for (int i = 0; i < field_count; i++) {
            u64 content = cursor_uleb(&fields);
            struct attribute value = form_read(header, cursor_uleb(&fields), lines->encoding);
            if (content == DW_LNCT_path)
                path.name = value;
            else if (content == DW_LNCT_directory_index)
                path.directory = value.number;
        }
        g_array_append_val(paths, path);
    }
}

/* Before version 5, numbers count from 1, and directory 0 is the unit's. */
static void read_old_paths(struct cursor *header, GArray *paths, bool are_files)
{
    g_array_set_size(paths, 1);
    for (const char *name; *(name = cursor_string(header));) {
        struct path path = {
            {(u64)name, DW_FORM_string}, are_files ? cursor_uleb(header) : 0, nullptr};
        for (int i = 0; are_files && i < 2; i++)
            cursor_uleb(header); /* its time and size */
        g_array_append_val(paths, path);
    }
}

static bool read_header(struct lines *lines)
{
    const struct unit *unit = lines->unit;
    struct encoding *encoding = &lines->encoding;
    *encoding = unit->encoding;
    struct cursor table = dwarf_read_unit(&unit->file->sections[DEBUG_LINE],
                                          unit->root.at[SLOT_LINES].number, &encoding->offset_size);
    encoding->version = cursor_u16(&table);
    if (encoding->version >= 5)
        cursor_u16(&table); /* the sizes of an address and a segment */
    struct cursor header = cursor_part(&table, cursor_uint(&table, encoding->offset_size));
    lines->program = table;

    lines->instruction_size = cursor_u8(&header);
    cursor_bytes(&header, encoding->version >= 4 ? 2 : 1); /* operations per instruction; is_stmt */
    lines->line_base = (s8)cursor_u8(&header);
    lines->line_range = cursor_u8(&header);
    lines->opcode_base = cursor_u8(&header);
    lines->operand_counts = cursor_bytes(&header, lines->opcode_base - 1U);
    if (encoding->version >= 5) {
        read_paths(lines, &header, lines->directories);
        read_paths(lines, &header, lines->files);
    } else {
        read_old_paths(&header, lines->directories, false);
        read_old_paths(&header, lines->files, true);
    }
    return !header.broken && lines->line_range && encoding->version >= 2 && encoding->version <= 5;
}

static void run_extended(struct machine *machine)
{
    struct cursor operands = cursor_part(&machine->code, cursor_uleb(&machine->code));
    u8 op = cursor_u8(&operands);
    machine->has_ended = op == DW_LNE_end_sequence;
    if (op == DW_LNE_set_address)
        machine->address = cursor_u64(&operands);
}

/* Runs up to the next row. */
ALWAYS_INLINE bool next_row(const struct lines *lines, struct machine *machine)
{
    struct cursor *code = &machine->code;
    while (cursor_left(code)) {
        u8 op = cursor_u8(code);
        if (op >= lines->opcode_base) {
            u8 special = op - lines->opcode_base;
            machine->address += (u64)(special / lines->line_range) * lines->instruction_size;
            machine->source.line += (u32)(lines->line_base + special % lines->line_range);
            return true;
        }
        switch (op) {
        case 0:
            run_extended(machine);
            if (machine->has_ended)
                return true;
            break;
        case DW_LNS_copy:
            return true;
        case DW_LNS_advance_pc:
            machine->address += cursor_uleb(code) * lines->instruction_size;
            break;
        case DW_LNS_advance_line:
            machine->source.line += (u32)cursor_sleb(code);
            break;
        case DW_LNS_set_file:
            machine->source.file = (u32)cursor_uleb(code);
            break;
        case DW_LNS_const_add_pc:
            machine->address +=
                (u64)((255 - lines->opcode_base) / lines->line_range) * lines->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            machine->address += cursor_u16(code);
            break;
        default:
            for (u8 i = 0; i < lines->operand_counts.data[op - 1]; i++)
                cursor_uleb(code);
        }
    }
    return false;
}

static struct bookmark bookmark_here(const struct machine *machine)
{
    return (struct bookmark){
        {machine->address, 0}, (u32)cursor_offset(&machine->code), machine->source};
}

static void mark_sequence(struct lines *lines, struct cursor *code)
{
    struct machine machine = {*code, .source = {1, 1}};
    next_row(lines, &machine);
    bool is_discarded = !machine.address;
    struct bookmark mark = bookmark_here(&machine);
    for (u32 rows = 0; !machine.has_ended && next_row(lines, &machine); rows++) {
        if (is_discarded || machine.address <= mark.span.start ||
            (rows < ROWS_PER_BOOKMARK && !machine.has_ended))
            continue;
        mark.span.end = machine.address;
        g_array_append_val(lines->bookmarks, mark);
        mark = bookmark_here(&machine);
        rows = 0;
    }
    *code = machine.code;
}

static void path_clear(void *path)
{
    g_free(((struct path *)path)->joined);
}

struct lines *lines_new(const struct unit *unit)
{
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){.unit = unit,
                            .directories = g_array_new(false, true, sizeof(struct path)),
                            .files = g_array_new(false, true, sizeof(struct path)),
                            .bookmarks = g_array_new(false, false, sizeof(struct bookmark))};
    g_array_set_clear_func(lines->files, path_clear);
    if (!unit->root.at[SLOT_LINES].form || !read_header(lines))
        return lines;
    for (struct cursor code = lines->program; cursor_left(&code);)
        mark_sequence(lines, &code);
    spans_seal(lines->bookmarks);
    return lines;
}

void lines_free(struct lines *lines)
{
    g_array_unref(lines->directories);
    g_array_unref(lines->files);
    g_array_unref(lines->bookmarks);
    g_free(lines);
}

bool lines_find(const struct lines *lines, u64 address, struct source_line *found)
{
    const struct bookmark *mark = spans_find(lines->bookmarks, address);
    if (!mark)
        return false;
    struct machine machine = {lines->program, mark->span.start, mark->source, false};
    cursor_seek(&machine.code, mark->offset);
    do
        *found = machine.source;
    while (next_row(lines, &machine) && !machine.has_ended && machine.address <= address);
    return true;
}

static const char *directory_name(const struct lines *lines, u64 index)
{
    const char *name =
        index < lines->directories->len
            ? unit_string(lines->unit, g_array_index(lines->directories, struct path, index).name)
            : nullptr;
    if (!name && !index)
        name = unit_string(lines->unit, lines->unit->root.at[SLOT_DIRECTORY]);
    return name ? name : "";
}

const char *lines_path(struct lines *lines, u64 file)
{
    if (file >= lines->files->len)
        return nullptr;
    struct path *path = &g_array_index(lines->files, struct path, file);
    const char *name = path->joined ? nullptr : unit_string(lines->unit, path->name);
    if (name) {
        const char *directory = *name == '/' ? "" : directory_name(lines, path->directory);
        bool is_relative = *name != '/' && *directory != '/' && path->directory;
        path->joined =
            g_build_filename(is_relative ? directory_name(lines, 0) : "", directory, name, nullptr);
    }
    return path->joined;
}
