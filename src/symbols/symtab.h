/* The functions in a file's symbol tables, by address. */
#pragma once

#include "object/object.h"

struct symbol {
    u64 start;
    u64 size; /* 0 if the table does not say */
    const char *name;
};

struct symtab *symtab_new(void);
DECLARE_DESTRUCTOR(symtab)

/* Adds the table of this type, and says whether there is one. `elf` must outlive the symtab. */
bool symtab_add(struct symtab *symtab, Elf *elf, u32 type);
/* Makes what was added searchable. */
void symtab_seal(struct symtab *symtab);

/*
 * The symbol whose stated size covers `address`, else the nearest one below if that has no size,
 * else NULL. Of several names for one address, it has the most public-looking. `next` gets the
 * start of the following symbol.
 */
const struct symbol *symtab_find(const struct symtab *symtab, u64 address, u64 *next);
