/* The bounds of functions that have neither a symbol nor an FDE, by their flow of control. */
#pragma once

#include "base/scope.h"
#include "isa/text.h"

/* Borrows `text`. */
struct routines *routines_new(struct text *text);
DECLARE_DESTRUCTOR(routines)

/*
 * Where the routine at `address` starts, found by going through those of `gap` in turn. It is
 * `address` itself if that is too far in, or lies beyond something that is not code.
 */
u64 routines_find_start(struct routines *routines, struct span gap, u64 address);
