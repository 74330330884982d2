/* Finding the files that hold what was stripped from an object, or was never put into it. */
#pragma once

#include "object/object.h"

/* Where the user has said to look. */
struct debug_options {
    char **directories;  /* before /usr/lib/debug; may be nullptr */
    GHashTable *fetched; /* from build id to the path of a download; may be nullptr */
};

/* One file that debug data is sought for. */
struct debug_search {
    const struct debug_options *options;
    const char *path; /* as its process saw it */
    const char *build_id;
    const struct object *object; /* nullptr if it is gone */
    int root;                    /* the process's root, tried before wick's own; or AT_FDCWD */
};

/* A file that was found, which may itself name others by a relative path. */
struct debug_file {
    struct object *object;
    char *path;
};

void debug_file_clear(struct debug_file *file);

/*
 * By build id, and by the name in .gnu_debuglink. A file that is in the right place and belongs to
 * another build is passed over, and if none fits, a note that says so is added to `notes`.
 */
struct debug_file debugfile_find(const struct debug_search *search, GPtrArray *notes);

/* The symbols in .gnu_debugdata, or nullptr. */
struct object *debugfile_unpack_mini(const struct object *object);

/*
 * What dwz has moved out of `file`: its build id as a new string or nullptr, and the file that has
 * it.
 */
char *debugfile_shared_id(const struct object *file);
struct object *debugfile_find_shared(const struct debug_search *search,
                                     const struct debug_file *file);

/* The first of a split unit's possible .dwo files that `accept` takes over. */
bool debugfile_find_split(const struct debug_search *search, const char *directory,
                          const char *name, bool (*accept)(struct object *object, void *context),
                          void *context);

/* `object` may be nullptr. */
bool object_has_dwarf(const struct object *object);
bool object_has_symbols(const struct object *object);
