/* The functions in a file's symbol tables, by address. */
#pragma once

#include "object/object.h"

struct symbol {
    u64 start;
    u64 size; /* 0 if the table does not say */
    const char *name;
    bool is_ifunc; /* a resolver, under the name that import stubs know it by */
};

struct symtab *symtab_new(void);
DECLARE_DESTRUCTOR(symtab)

/* Adds the functions of a file and its debug file. Each may be nullptr, or must outlive the symtab.
 */
void symtab_add(struct symtab *symtab, Elf *own, Elf *debug);
/* Adds what lies in code and has this suffix, though it is typed as data. */
void symtab_add_objects(struct symtab *symtab, Elf *elf, const char *suffix);
/* Borrows its name. */
void symtab_add_symbol(struct symtab *symtab, struct symbol symbol);
/* A new array of all that was added, as struct symbol, in order. Call it before sealing. */
GArray *symtab_list(const struct symtab *symtab);
/* Makes what was added searchable. */
void symtab_seal(struct symtab *symtab);

/*
 * The symbol whose stated size covers `address`, else the nearest one below if that has no size,
 * else nullptr. Of several names for one address, it has the most public-looking. `next` gets the
 * start of the following symbol.
 */
const struct symbol *symtab_find(const struct symtab *symtab, u64 address, u64 *next);
