/*
 * Holds more descriptors than `ulimit -n` allows. The limit is on a table of descriptors, and a
 * thread can have a table of its own: so each batch that fills up moves to a new thread.
 */
#pragma once

#include "base/scope.h"
#include "base/types.h"

struct shelf *shelf_new(void);
/* Closes them all. */
DECLARE_DESTRUCTOR(shelf)

/* Lets every visitor use `fd` too, which stays the caller's. It must come before any is added. */
void shelf_share(struct shelf *shelf, int fd);

/* Takes over `fd`. */
void shelf_add(struct shelf *shelf, int fd, u32 tag);

/* Calls `visit` for each descriptor, one at a time, on whichever thread can use it. */
typedef void shelf_visitor(void *context, int fd, u32 tag);
void shelf_each(struct shelf *shelf, shelf_visitor *visit, void *context);
