/* The lines of a text, one at a time. It is UTF-8, or UTF-16 with a byte-order mark. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/* Borrows `file`. */
struct text_lines *text_lines_new(FILE *file);
DECLARE_DESTRUCTOR(text_lines)

struct text_line {
    char *text; /* with no white space at either end; it may be changed, and lasts until the next */
    size_t length;
    u64 number;
};

/* False at the end, and with `error` set if the file cannot be read or is not text. */
bool text_lines_next(struct text_lines *lines, struct text_line *line, GError **error);
