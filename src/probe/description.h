/*
 * What a user writes to name probes: [MODULE:]FUNCTION[:WHERE], or DTrace's
 * pidN:MODULE:FUNCTION:WHERE.
 */
#pragma once

#include "base/error.h"

enum where {
    WHERE_ENTRY = 1,
    WHERE_RETURN = 2,
    WHERE_OFFSET = 4,
    WHERE_EACH_OFFSET = 8,
};

struct description {
    const char *text;        /* as it was given. Two readings of one text share the pointer */
    char *module, *function; /* globs; the first is nullptr for any module */
    unsigned where;
    u64 offset;
    u32 pid; /* that it names, or 0 */
};

/* An array of struct description, for descriptions_add(). */
GArray *descriptions_new(void);

/*
 * Borrows `text`. It adds two for the like of "sum:add", where "add" may be an offset or a
 * function.
 */
bool descriptions_add(GArray *descriptions, const char *text, GError **error);

bool description_takes_module(const struct description *description, const char *path,
                              bool is_program);

/* `name` is demangled. It matches whole, or without its parameters or the suffix of a clone. */
bool description_takes_name(const struct description *description, const char *name);

/* The name as a programmer wrote it, as a new string. */
char *plain_function_name(const char *name);
