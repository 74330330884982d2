/* A unit's functions, and the calls that were inlined into them. */
#pragma once

#include "symbols/dwarf/lines.h"

struct scopes *scopes_new(const struct unit *unit);
DECLARE_DESTRUCTOR(scopes)

struct scope {
    const char *name; /* mangled if it can be; nullptr if it is not known or was not asked for */
    struct source_line call; /* where it was inlined */
    /* private */
    u32 entry;
    u32 first_span, span_count;
    u32 end; /* the index after the last scope inside it */
};

/* Appends each struct scope around `address`, from the function inwards. */
void scopes_find(struct scopes *scopes, u64 address, bool names_function, GArray *chain);
