/*
 * A file that wick writes. Until it is committed, whatever had its name stays as it was. Under
 * sudo, a file that wick creates belongs to the user who ran sudo.
 */
#pragma once

#include "base/error.h"
#include "base/scope.h"

enum output_kind {
    OUTPUT_VIEW,
    OUTPUT_RECORDING, /* only its owner may read it, and an earlier one is kept as PATH.old */
};

/* "-" is stdout. Anything but a regular file, a symbolic link included, is written in place. */
struct output *output_open(const char *path, enum output_kind kind, GError **error);
/* Closes it, and removes it unless it was committed. */
DECLARE_DESTRUCTOR(output)

/* Whether output_open() is likely to succeed. It leaves no trace. */
bool output_check(const char *path, GError **error);

/* It is for "-", and may be for a link such as /dev/stdout. */
bool output_may_be_stdout(const char *path);

/* What messages call it. */
const char *output_name(const struct output *output);

/*
 * For a file that is read as it grows: commits it, and returns the descriptor to write to, or -1.
 */
int output_begin(struct output *output, GError **error);

/* For a file that appears whole: opens a view, to be written through output_stream(). */
struct output *output_open_view(const char *path, GError **error);
FILE *output_stream(const struct output *output);
/* Commits it, if all went well. */
bool output_finish(struct output *output, GError **error);
