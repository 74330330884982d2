/* From an address to its source line and its chain of inlined calls, by DWARF 2 to 5. */
#pragma once

#include "object/debugfile.h"

struct source_frame {
    const char *name; /* nullptr if not known */
    const char *file; /* likewise */
    u32 line;
};

/* Borrows both. What the file's units name and cannot be found is added to `notes`. */
struct dwarf *dwarf_new(const struct debug_search *search, const struct debug_file *file,
                        GPtrArray *notes);
DECLARE_DESTRUCTOR(dwarf)

/* Decompresses the sections, which is otherwise done when each is first needed. */
void dwarf_unpack(struct dwarf *dwarf);

/*
 * Appends a struct source_frame for the function at `address` and for each call inlined there, from
 * the outermost in; none if the address is not described. Names are mangled, and that of the
 * function itself is sought only if asked for. Strings live as long as `dwarf`.
 */
void dwarf_describe(struct dwarf *dwarf, u64 address, bool names_function, GArray *frames);
