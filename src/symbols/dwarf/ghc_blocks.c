/*
 * A procedure's own range is only that of its first block, so it runs up to the next procedure. The
 * line table lets code that has no line inherit the last one, so lines come from the notes.
 */
#include "symbols/dwarf/ghc_blocks.h"

#include <dwarf.h>

#include "base/naming.h"
#include "base/search.h"
#include "symbols/z_encoding.h"

enum {
    TAG_SOURCE_NOTE = 0x5b00,
    SCOPES_MAX = 256,
    NONE = G_MAXUINT32,
};

struct note {
    const char *file;
    u32 line, column, last_line, last_column;
};

struct block {
    u64 offset;
    u32 parent; /* the block that it is in, or NONE for a procedure */
    u64 origin; /* of a procedure: the offset of the block that makes its closure, or 0 */
    u32 first_note, note_count;
    const char *name, *symbol;
};

struct extent {
    struct span span;
    u32 block;
};

struct ghc_blocks {
    const struct unit *unit;
    GArray *blocks, *notes;
    GArray *extents, *procedures; /* of struct extent */
    char *module;
    GStringChunk *names;
};

static struct block *block_at(const struct ghc_blocks *blocks, u32 index)
{
    return &g_array_index(blocks->blocks, struct block, index);
}

static void add_block(struct ghc_blocks *blocks, const struct entry *entry, u64 offset, u32 parent)
{
    const struct unit *unit = blocks->unit;
    struct block block = {offset,
                          parent,
                          entry->at[SLOT_ORIGIN].number,
                          blocks->notes->len,
                          0,
                          unit_string(unit, entry->at[SLOT_NAME]),
                          unit_string(unit, entry->at[SLOT_LINKAGE_NAME])};
    struct extent extent = {{entry->at[SLOT_LOW_PC].number, entry->at[SLOT_HIGH_PC].number},
                            blocks->blocks->len};
    g_array_append_val(blocks->blocks, block);
    if (extent.span.start && extent.span.start < extent.span.end)
        g_array_append_val(blocks->extents, extent);
    if (extent.span.start && parent == NONE)
        g_array_append_val(blocks->procedures, extent);

    if (!blocks->module && block.symbol)
        blocks->module = z_decode_module(block.symbol);
}

/* A block's notes come before the blocks within it. */
static void add_note(struct ghc_blocks *blocks, const struct entry *entry, struct block *block)
{
    struct note note = {unit_string(blocks->unit, entry->at[SLOT_NAME]),
                        (u32)entry->at[SLOT_CALL_LINE].number, (u32)entry->at[SLOT_COLUMN].number,
                        (u32)entry->at[SLOT_LAST_LINE].number,
                        (u32)entry->at[SLOT_LAST_COLUMN].number};
    if (!note.file || block->first_note + block->note_count != blocks->notes->len)
        return;
    g_array_append_val(blocks->notes, note);
    block->note_count++;
}

struct ghc_blocks *ghc_blocks_new(const struct unit *unit)
{
    struct ghc_blocks *blocks = g_new(struct ghc_blocks, 1);
    *blocks = (struct ghc_blocks){unit,
                                  g_array_new(false, false, sizeof(struct block)),
                                  g_array_new(false, false, sizeof(struct note)),
                                  g_array_new(false, false, sizeof(struct extent)),
                                  g_array_new(false, false, sizeof(struct extent)),
                                  .names = g_string_chunk_new(1024)};
    u32 open = NONE;
    for (struct cursor cursor = unit_entries(unit, unit->first_entry); cursor_left(&cursor);) {
        u64 offset = cursor_offset(&cursor);
        const struct abbreviation *kind = entry_begin(unit->abbreviations, &cursor);
        struct entry entry;
        if (!kind) {
            open = open == NONE ? NONE : block_at(blocks, open)->parent;
            continue;
        }
        entry_read(unit->abbreviations, kind, &cursor, &entry);
        if (kind->tag == TAG_SOURCE_NOTE && open != NONE) {
            add_note(blocks, &entry, block_at(blocks, open));
        } else if (kind->tag == DW_TAG_subprogram || kind->tag == DW_TAG_lexical_block) {
            add_block(blocks, &entry, offset, open);
            open = kind->has_children ? blocks->blocks->len - 1 : open;
        }
    }
    spans_seal(blocks->extents);
    array_sort_by_address(blocks->procedures);
    return blocks;
}

void ghc_blocks_free(struct ghc_blocks *blocks)
{
    GArray *arrays[] = {blocks->blocks, blocks->notes, blocks->extents, blocks->procedures};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(blocks->module);
    g_string_chunk_free(blocks->names);
    g_free(blocks);
}

static const char *keep(struct ghc_blocks *blocks, char *text)
{
    g_autofree char *own = text;
    return g_string_chunk_insert_const(blocks->names, own);
}

/*
 * A procedure with no name in the source has that of its first block: a letter and a number in base
 * 62, which is a little above that of its symbol. So s3ej has c3hp.
 */
static bool is_label(const char *name, const char *symbol)
{
    return !name || (name[0] == 'c' && strlen(name) - strlen(symbol) <= 1 && strlen(symbol) > 1 &&
                     (g_ascii_isdigit(name[1]) || ABS(name[1] - symbol[1]) <= 1 ||
                      strpbrk(name, "0123456789")));
}

static const char *name_of(struct ghc_blocks *blocks, const struct block *procedure)
{
    g_autofree char *module = procedure->symbol ? z_decode_module(procedure->symbol) : nullptr;
    g_autofree char *decoded = z_decode_symbol(procedure->symbol ? procedure->symbol : "");
    if (module || !blocks->module)
        return *decoded ? keep(blocks, g_steal_pointer(&decoded)) : nullptr;
    return keep(blocks, g_strconcat(blocks->module, ".",
                                    is_label(procedure->name, decoded) ? decoded : procedure->name,
                                    nullptr));
}

/* As GHC spells spans, whose last column it counts exclusively. */
static struct source_frame frame_of(struct ghc_blocks *blocks, const struct note *note)
{
    const char *directory = unit_string(blocks->unit, blocks->unit->root.at[SLOT_DIRECTORY]);
    char *name = note->line == note->last_line
                     ? g_strdup_printf("%s:%u:%u-%u", file_name(note->file), note->line,
                                       note->column, note->last_column - 1)
                     : g_strdup_printf("%s:(%u,%u)-(%u,%u)", file_name(note->file), note->line,
                                       note->column, note->last_line, note->last_column - 1);
    return (struct source_frame){
        keep(blocks, name),
        *note->file == '/' || !directory
            ? note->file
            : keep(blocks, g_build_filename(directory, note->file, nullptr)),
        note->line};
}

static u32 enclosing(const struct ghc_blocks *blocks, const struct block *block)
{
    if (block->parent != NONE || !block->origin)
        return block->parent;
    size_t count = array_count_at_or_below(blocks->blocks, struct block, block->origin);
    return count && block_at(blocks, (u32)count - 1)->offset == block->origin ? (u32)count - 1
                                                                              : NONE;
}

static bool has_frame(const GArray *frames, guint first, const char *name)
{
    for (guint i = first; i < frames->len; i++)
        if (g_array_index(frames, struct source_frame, i).name == name)
            return true;
    return false;
}

static void add_notes(struct ghc_blocks *blocks, u32 innermost, GArray *frames)
{
    u32 scopes[SCOPES_MAX], count = 0;
    for (u32 index = innermost; index != NONE && count < SCOPES_MAX;
         index = enclosing(blocks, block_at(blocks, index)))
        scopes[count++] = index;
    for (guint first = frames->len; count-- > 0;) {
        const struct block *block = block_at(blocks, scopes[count]);
        for (u32 i = 0; i < block->note_count; i++) {
            struct source_frame frame =
                frame_of(blocks, &g_array_index(blocks->notes, struct note, block->first_note + i));
            if (!has_frame(frames, first, frame.name))
                g_array_append_val(frames, frame);
        }
    }
}

void ghc_blocks_describe(struct ghc_blocks *blocks, struct lines *lines, u64 address,
                         GArray *frames)
{
    size_t count = array_count_at_or_below(blocks->procedures, struct extent, address);
    if (!count)
        return;
    const struct extent *procedure = &g_array_index(blocks->procedures, struct extent, count - 1),
                        *extent = spans_find(blocks->extents, address);
    guint first = frames->len;
    g_array_append_vals(
        frames, &(struct source_frame){name_of(blocks, block_at(blocks, procedure->block))}, 1);
    add_notes(blocks, (extent ? extent : procedure)->block, frames);

    struct source_frame *function = &g_array_index(frames, struct source_frame, first);
    struct source_line source, before = {};
    /*
     * Without notes, a line is the procedure's own if it is not the one that was in force before.
     */
    if (frames->len > first + 1)
        *function = (struct source_frame){function->name, function[1].file, function[1].line};
    else if (!blocks->notes->len && lines_find(lines, address, &source) &&
             !(lines_find(lines, procedure->span.start - 1 - WORD, &before) &&
               before.file == source.file && before.line == source.line))
        *function =
            (struct source_frame){function->name, lines_path(lines, source.file), source.line};
}
