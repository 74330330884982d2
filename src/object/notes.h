/* Build ids. */
#pragma once

#include "base/cursor.h"

/* The id as a new hexadecimal string. */
char *build_id_format(struct bytes id);

/* The build id among a series of ELF notes, as a new hexadecimal string, or nullptr. */
char *notes_find_build_id(struct bytes notes);
