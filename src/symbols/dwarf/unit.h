/* A unit of .debug_info, and what the values in its entries refer to. */
#pragma once

#include "symbols/dwarf/entries.h"
#include "symbols/dwarf/file.h"

struct unit {
    struct dwarf_file *file;
    struct span span; /* offsets in .debug_info */
    u64 first_entry;
    struct encoding encoding;
    const struct abbreviations *abbreviations;
    struct entry root;
    u64 split_id;
    /* For a unit in a .dwo, the one in the program that stands for it; else the unit itself. */
    const struct unit *skeleton;
    struct nesting *nesting; /* once it has been needed */
};

/* Use dwarf_file_unit(). */
struct unit *unit_new(struct dwarf_file *file, u64 offset);
DECLARE_DESTRUCTOR(unit)

/* The unit's entries from `offset` on. */
struct cursor unit_entries(const struct unit *unit, u64 offset);

/* nullptr if the attribute is absent or damaged. The string lives as long as the file. */
const char *unit_string(const struct unit *unit, struct attribute attribute);

/* Reads the entry that an attribute refers to, and returns its unit, or nullptr. */
const struct unit *unit_follow(const struct unit *unit, struct attribute reference,
                               struct entry *entry);

/* Appends the scopes that the entry at `offset` is declared in, as in "outer::inner::". */
void unit_qualify(const struct unit *unit, u64 offset, GString *name);

/* Appends a struct span for each range of the entry's code. */
void unit_list_code(const struct unit *unit, const struct entry *entry, GArray *spans);
