/* Which namespaces, classes and functions the entries of a unit lie in. */
#pragma once

#include "symbols/dwarf/unit.h"

struct nesting *nesting_new(const struct unit *unit);
DECLARE_DESTRUCTOR(nesting)

/* Appends "outer::inner::" for the entry at `offset`. */
void nesting_qualify(const struct nesting *nesting, u64 offset, GString *name);
