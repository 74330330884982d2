/* Finding the file that holds what was stripped from an object. */
#pragma once

#include "object/object.h"

/* The debug file with the object's build id, or NULL. */
struct object *debugfile_open(const struct object *object);
