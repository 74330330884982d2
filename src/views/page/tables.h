/*
 * A profile, reduced to what the page shows. Addresses are gone, inlined calls are stacks like any
 * other, and whatever no sample uses is left out. As in the profile, id 0 is "none".
 */
#pragma once

#include "base/pairs.h"
#include "profile/profile.h"

struct page_function {
    u32 name, module; /* strings */
    u32 kind;
};

/* A line of a function. */
struct page_site {
    u32 function;
    u32 file, line;
    u32 is_inlined;
};

struct page_stack {
    u32 caller, site;
};

struct page_thread {
    u32 pid, tid;
    u32 process_name;
    u32 site; /* that stands for the thread's name */
};

struct page_tables {
    const struct profile *profile;
    struct intern strings; /* of the profile's ids for them */
    struct intern functions, sites, threads;
    struct pairs stacks;
    /* With these stacks and threads, in order of event, process, thread and time. */
    GArray *samples;
};

struct page_tables *page_tables_new(const struct profile *profile);
DECLARE_DESTRUCTOR(page_tables)

static inline const char *page_string(const struct page_tables *tables, u32 id)
{
    return profile_string(tables->profile, *intern_key(&tables->strings, u32, id));
}
