/*
 * GHC's symbols, which are [PACKAGE_]MODULE_NAME_KIND, with a z before the code for each other
 * character.
 */
#pragma once

/*
 * As in "Data.Map.Internal.balanceL", as a new string. A symbol of the runtime only loses its
 * "_info".
 */
char *z_decode_symbol(const char *symbol);

/* The module alone, or nullptr. */
char *z_decode_module(const char *symbol);
