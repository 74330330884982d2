/*
 * A unit that GHC has written. It has a tree of blocks for each procedure, with notes on their
 * source.
 */
#pragma once

#include "symbols/dwarf/dwarf.h"
#include "symbols/dwarf/lines.h"

struct ghc_blocks *ghc_blocks_new(const struct unit *unit);
DECLARE_DESTRUCTOR(ghc_blocks)

/*
 * As dwarf_describe(). Each note is an inlined frame, named by its span, after those that it lies
 * within.
 */
void ghc_blocks_describe(struct ghc_blocks *blocks, struct lines *lines, u64 address,
                         GArray *frames);
