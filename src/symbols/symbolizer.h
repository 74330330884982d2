/* Names the addresses of one file. It serves one thread at a time. */
#pragma once

#include "symbols/dwarf/dwarf.h"
#include "unwind/runtime.h"

struct symbol_sources {
    struct debug_search file; /* its object may be nullptr if there is a debug file */
    struct debug_file debug;
    const struct cfi *cfi;
    const struct runtime *runtime; /* may be nullptr */
};

/* Reads the symbol tables now, while the file is still as it was. It borrows both arguments. */
struct symbolizer *symbolizer_new(const struct symbol_sources *sources, GPtrArray *notes);
DECLARE_DESTRUCTOR(symbolizer)

/* Does now what the first address would have to wait for. */
void symbolizer_unpack(struct symbolizer *symbolizer);

/*
 * Appends a struct source_frame for the function at a link-time address, and one for each call that
 * is inlined there, from the outermost in. All have names, which live as long as the symbolizer. It
 * appends none only if it has no object and the debug file is silent.
 */
void symbolizer_describe(struct symbolizer *symbolizer, u64 address, GArray *frames);

/* The piece of code that the address is in: its symbol's, its unwind entry's, or its routine's. */
struct span symbolizer_bounds(struct symbolizer *symbolizer, u64 address);
