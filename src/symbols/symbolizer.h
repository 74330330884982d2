/* Names the addresses of one file. It serves one thread at a time. */
#pragma once

#include "object/object.h"
#include "unwind/cfi.h"

/* All of it is borrowed, and must outlive the symbolizer. */
struct symbol_sources {
    const char *path;
    const struct object *object;
    const struct object *debug; /* may be NULL */
    const struct cfi *cfi;
};

/* Reads the symbol tables now, while the file is still as it was. */
struct symbolizer *symbolizer_new(const struct symbol_sources *sources);
DECLARE_DESTRUCTOR(symbolizer)

/* The function at a link-time address. The name lives as long as the symbolizer. */
const char *symbolizer_name(struct symbolizer *symbolizer, u64 address);

/* A new string, for a function that has no name anywhere. */
char *name_by_address(const char *path, u64 address);
