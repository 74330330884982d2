/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* wick has a function of that name */

#include <fcntl.h>
#include <glob.h>

#include "process/binary.h"

#define TEST(name) static void name([[maybe_unused]] void **state)
#define SEED 20270102

#define SYSTEM_LIBRARY(pattern) "/usr/lib/x86_64-linux-gnu/" pattern

/* The first file that matches; the test is skipped if there is none. */
static inline struct binary *open_system_binary(const char *pattern)
{
    static const struct debug_options options = {};
    glob_t found;
    struct object *object =
        glob(pattern, 0, nullptr, &found) == 0 ? object_open_path(found.gl_pathv[0]) : nullptr;
    struct binary *binary =
        object ? binary_new(object,
                            &(struct debug_search){&options, found.gl_pathv[0], .root = AT_FDCWD})
               : nullptr;
    globfree(&found);
    if (!binary) {
        print_message("%s is not installed\n", pattern);
        skip();
    }
    return binary;
}

static inline struct cfi_range all_fdes(const struct binary *binary)
{
    return cfi_range_begin(binary->sources.cfi, (struct span){0, ~0ULL});
}
