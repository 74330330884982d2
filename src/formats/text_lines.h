/* The lines of a text, one at a time. It is UTF-8, or UTF-16 with a byte-order mark. */
#pragma once

#include "formats/source.h"
#include "profile/profile.h"

/* Borrows `source`. */
struct text_lines *text_lines_new(struct source *source);
DECLARE_DESTRUCTOR(text_lines)

/* Before any is taken: a copy of the first few hundred lines, which keep their indents. */
GStrv text_lines_peek(struct text_lines *lines, GError **error);

struct text_line {
    char *text; /* with no white space at either end; it may be changed, and lasts until the next */
    size_t length;
    u64 number;
    size_t indent;   /* how much white space lies before `text` */
    bool is_unended; /* it is the last, and no newline follows */
};

/* False at the end, or where the file cannot be read or is not text: see text_lines_report(). */
bool text_lines_next(struct text_lines *lines, struct text_line *line);

/*
 * `fault`, a constant, says what is wrong with a line that is skipped, as in "does not end in a
 * count".
 */
void text_lines_reject(struct text_lines *lines, u64 number, const char *fault);

/*
 * Notes any such lines in the profile that was read. It fails if they outnumber its samples, or if
 * the text could not be read to its end.
 */
bool text_lines_report(const struct text_lines *lines, struct profile *profile, GError **error);
