/* A unit's line table. */
#pragma once

#include "symbols/dwarf/unit.h"

/* It is empty if the unit has none, or a damaged one. */
struct lines *lines_new(const struct unit *unit);
DECLARE_DESTRUCTOR(lines)

struct source_line {
    u32 file, line;
};

bool lines_find(const struct lines *lines, u64 address, struct source_line *found);

/* The path of a file by its number, or nullptr. It lives as long as the table. */
const char *lines_path(struct lines *lines, u64 file);
