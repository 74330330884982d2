/* A file of code that some process ran, with what unwinding and naming need from it. */
#pragma once

#include "symbols/symbolizer.h"
#include "unwind/code.h"

#define VDSO_PATH "[vdso]"

struct binary {
    struct symbol_sources sources; /* never change, so any thread may use them */
    const char *identity;          /* as in struct module */
    struct code *code;             /* for the thread that unwinds */
    GPtrArray *notes;              /* on debug files that did not fit */
    /* For the owner's use. */
    u32 module;
    u64 last_mapped;
};

/*
 * Takes over `object` and the root in `search`, finds the debug file, and copies the unwind tables.
 * nullptr if the file changed meanwhile. For naming alone, `object` may be nullptr.
 */
struct binary *binary_new(struct object *object, const struct debug_search *search);
DECLARE_DESTRUCTOR(binary)

/* Whether its file has been neither rewritten nor unlinked. */
bool binary_is_at_its_path(const struct binary *binary);

/* The file at `path`, if it is the one that had this identity; else nullptr. */
struct object *binary_reopen_object(const char *path, const char *identity);

/* "" if the identity is not a build id. */
const char *binary_build_id_in(const char *identity);

static inline void move_notes(GPtrArray *from, GPtrArray *to)
{
    while (from->len)
        g_ptr_array_add(to, g_ptr_array_steal_index(from, 0));
}
