/*
 * Assembly may jump into the middle of another function, as glibc's mempcpy does into memmove. Any
 * bytes of a file that look like a direct jump are taken for one here, so that none is missed.
 */
#pragma once

#include "object/object.h"

/* Borrows `object`, and reads all its code. */
struct inroads *inroads_new(const struct object *object);
DECLARE_DESTRUCTOR(inroads)

/* Whether code outside `routine` may jump to that address in it. */
bool inroads_lead_to(const struct inroads *inroads, struct span routine, u64 address);
