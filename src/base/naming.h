/* How files, and functions that have no name, are called. */
#pragma once

#include <glib.h>

#include "base/types.h"

/* The last part of a path. */
static inline const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A new string. */
static inline char *name_by_address(const char *path, u64 address)
{
    return g_strdup_printf("%s+0x%llx", file_name(path), address);
}

static inline bool is_name_by_address(const char *name, const char *path)
{
    size_t length = strlen(file_name(path));
    return strncmp(name, file_name(path), length) == 0 && g_str_has_prefix(name + length, "+0x");
}

/* "std::map<K, V>::find(K const&)" becomes "std::map<>::find()". A new string. */
char *name_without_arguments(const char *name);

/*
 * Whether `name` is the function that a user has asked for, perhaps in that form or with no
 * parameters.
 */
bool name_is_function(const char *name, const char *wanted);

/* Levenshtein's, in either case. */
unsigned edit_distance(const char *one, const char *other);

/* With * and ?. Either text may be any bytes. */
bool glob_matches(const char *glob, const char *text);
