/* From a linker's symbol to the name that a programmer wrote. */
#pragma once

#include <glib.h>

/* Sets `name` to the demangled symbol, or to the symbol as it is; either without its version. */
void demangle(const char *symbol, GString *name);
