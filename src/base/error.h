/*
 * The one error convention: a function that can fail takes a GError** last and returns false or
 * nullptr. Callers add context on the way up with g_prefix_error(). Data that is merely absent,
 * such as a symbol table, is an answer and sets no error.
 */
#pragma once

#include <glib.h>

#include "base/types.h"

/* The domain of all of wick's errors. Their code is an errno value, or 0 where none applies. */
#define WICK_ERROR wick_error_quark()
GQuark wick_error_quark(void);

/* Both set `error` and return false. fail_errno() appends the meaning of `errno` to the message. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
