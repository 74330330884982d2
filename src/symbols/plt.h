/* Import stubs, which have no symbols of their own. */
#pragma once

#include "object/object.h"

/* `elf` is a handle on the object. Both must outlive the result. */
struct plt *plt_new(const struct object *object, Elf *elf);
DECLARE_DESTRUCTOR(plt)

struct stub {
    u64 start;
    /* What it leads to: a symbol, or else the resolver of an IFUNC, or else the lazy binder. */
    const char *symbol;
    u64 resolver;
};

/* False unless `address` is in a section of stubs. */
bool plt_find(struct plt *plt, u64 address, struct stub *stub);

/* A slot of the GOT, and what is put there: a symbol's address, or else what a resolver returns. */
struct import {
    u64 slot;
    const char *symbol;
    u64 resolver;
};

/* An array of struct import. */
const GArray *plt_imports(struct plt *plt);
