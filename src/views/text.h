/* Small pieces of text that several views share. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/naming.h"
#include "profile/calltree.h"

/* A value that can be used as an argument: printf("%s", format_time(time).text). */
struct short_text {
    char text[40];
};

/* "12,345" */
struct short_text format_count(u64 count);
/* "1.25 s", "340 ms" */
struct short_text format_time(u64 nanoseconds);
/* "1.25us", "340ms": three digits, in one word. */
struct short_text format_duration(u64 nanoseconds);
/* "99.98%". It is "0%" or "100%" only if that is exact. */
struct short_text format_share(u64 part, u64 whole);
/* One of the tree's weights: a time, or a bare number. */
struct short_text format_weight(const struct calltree *tree, u64 weight);
/* The same with its unit, as a new string. */
char *describe_weight(const struct calltree *tree, u64 weight);

/* "s" unless `count` is 1. */
const char *plural(u64 count);

/* Each writes `length` bytes of inert text: as they are, and for XML or HTML. */
typedef void text_writer(FILE *out, const char *text, size_t length);
text_writer put_plain, put_markup;

/* A weight with its unit, or with `count_name` if that is not nullptr. */
void put_weight(FILE *out, const struct calltree *tree, u64 weight, const char *count_name,
                text_writer *put);

/* How many of a terminal's columns inert text takes. */
size_t text_width(const char *text);

/* Writes inert text in at most `width` columns, with ".." for the rest. Returns how many. */
size_t put_clipped(FILE *out, const char *text, size_t width, text_writer *put);

/* The same, but parameters and template arguments are the first to be left out, and then scopes. */
size_t put_function(FILE *out, const char *name, size_t width, text_writer *put);

/* All up to <body> of a page that may fetch nothing. */
void put_html_head(FILE *out, const char *title, const char *style);

enum ink {
    INK_PLAIN,
    INK_HEADING,
    INK_FAINT,
    INK_WARM,
    INK_HOT,
    INK_COOL,
};

void put_inked(FILE *out, bool has_colour, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
