/*
 * The functions of one file: those that have symbols, and those that only its unwind table shows.
 */
#pragma once

#include "probe/description.h"
#include "process/binary.h"
#include "symbols/plt.h"

/* Borrows `binary`. */
struct catalog *catalog_new(const struct binary *binary);
DECLARE_DESTRUCTOR(catalog)

struct routine {
    struct span span;
    const char *name; /* lives as long as the catalog */
    bool is_ifunc;    /* so that this is only its resolver */
    bool is_cold;     /* it is a part that a compiler has split off another */
    bool has_symbol;
};

/* An array of struct routine, in order of address, each under the name by which it has matched. */
GArray *catalog_find(struct catalog *catalog, const struct description *description);

/* The routine that has the address. Its span is empty if there is none. */
struct routine catalog_at(struct catalog *catalog, u64 address);

/* The function that a cold part belongs to, by their names; likewise. */
struct routine catalog_owner(struct catalog *catalog, const struct routine *cold);

struct suggestion {
    char *name;
    unsigned distance;
};

/* Adds a struct suggestion for each name that is only a few edits from `wanted`. */
void catalog_suggest(struct catalog *catalog, const char *wanted, GArray *suggestions);

/* Whether the unwind table says that the function has no frame there, or says nothing. */
bool catalog_is_frameless(const struct catalog *catalog, u64 address);

bool catalog_is_go(const struct catalog *catalog, u64 address);

/* Appends each address at which a function resumes after an exception or a panic. */
void catalog_list_landings(const struct catalog *catalog, u64 function, GArray *addresses);

/* The debug file's, if there is one, or else the file's own. */
Elf *catalog_elf(const struct catalog *catalog);
const struct binary *catalog_binary(const struct catalog *catalog);
struct plt *catalog_plt(struct catalog *catalog);
