/* The debug sections of one ELF file, and the units in it. */
#pragma once

#include "object/lazy_section.h"

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_ARANGES,
    DEBUG_SECTIONS,
};

struct dwarf_file {
    struct lazy_section sections[DEBUG_SECTIONS];
    struct dwarf_file *shared; /* what dwz moved out of it; borrowed, and may be nullptr */
    /* private */
    GHashTable *units, *abbreviations; /* by offset */
    GArray *unit_offsets;              /* as far as they have been needed */
    u64 next_unit;
};

/* Borrows `object`. */
struct dwarf_file *dwarf_file_new(const struct object *object);
DECLARE_DESTRUCTOR(dwarf_file)

/* The unit whose header is at `offset`, or nullptr if it is damaged. It lives as long as the file.
 */
struct unit *dwarf_file_unit(struct dwarf_file *file, u64 offset);

/* The unit that holds `offset`, or nullptr. */
struct unit *dwarf_file_unit_around(struct dwarf_file *file, u64 offset);

/* The offsets of all units, as u64s. */
const GArray *dwarf_file_unit_offsets(struct dwarf_file *file);

/* Reads the length that starts a unit of any section, and whether its offsets take 4 or 8 bytes. */
u64 dwarf_read_length(struct cursor *cursor, u8 *offset_size);

/* What follows that length, for the unit at `offset` of a section. */
struct cursor dwarf_read_unit(struct lazy_section *section, u64 offset, u8 *offset_size);
