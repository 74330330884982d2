/* The pager fills the rule table on demand: it is the table's only writer. */
#pragma once

#include "unwind/code.h"
#include "unwind/table.h"

/* `table` is all zeros, and outlives the pager. */
struct pager *pager_new(struct rule_table *table);
DECLARE_DESTRUCTOR(pager)

/*
 * Makes the table agree with what is known of the site: loads the rows around it, and adds a rule
 * for its address where they are not right. Returns whether the table changed.
 */
bool pager_teach(struct pager *pager, const struct site *site);

/* Has the kernel take the site for a root, as a walk has found it to be. */
bool pager_teach_root(struct pager *pager, const struct site *site);

struct mapped_code {
    struct span span;        /* run-time addresses */
    u64 bias;                /* run-time less link-time address */
    const struct code *code; /* nullptr for generated code */
};

/* States an address space's mappings, in order of address. Returns whether the table changed. */
bool pager_publish(struct pager *pager, u32 generation, const struct mapped_code *mappings,
                   size_t count);
