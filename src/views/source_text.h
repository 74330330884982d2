/* The lines of a source file, read from first to last. */
#pragma once

#include "base/scope.h"
#include "base/types.h"

/* A file that cannot be read has no lines. */
struct source_text *source_text_open(const char *path);
DECLARE_DESTRUCTOR(source_text)

/*
 * A new inert string, with a long line cut short. nullptr if there is no such line, or if it or a
 * later one was asked for before.
 */
char *source_text_line(struct source_text *source, u32 line);
