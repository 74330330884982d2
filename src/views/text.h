/* Small pieces of text that several views share. */
#pragma once

#include <stdio.h>

#include "base/naming.h"

/* A value that can be used as an argument: printf("%s", format_time(time).text). */
struct short_text {
    char text[32];
};

/* "12,345" */
struct short_text format_count(u64 count);
/* "1.25 s", "340 ms" */
struct short_text format_time(u64 nanoseconds);
/* "99.98%". It is "0%" or "100%" only if that is exact. */
struct short_text format_share(u64 part, u64 whole);

/* "s" unless `count` is 1. */
const char *plural(u64 count);

/* Writes inert text in at most `width` characters, with ".." for what is left out. */
void put_clipped(FILE *out, const char *text, size_t width,
                 void (*put)(FILE *, const char *, size_t));

/* Each writes `length` bytes of inert text: as they are, for XML or HTML, and for a JSON string. */
void put_plain(FILE *out, const char *text, size_t length);
void put_markup(FILE *out, const char *text, size_t length);
/* With the quotes. It is also safe inside an HTML script element. */
void put_json_string(FILE *out, const char *text);
