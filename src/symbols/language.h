/*
 * The names of a language that has a runtime of its own. Each is one file, which fills in one of
 * these.
 */
#pragma once

#include "symbols/dwarf/dwarf.h"
#include "symbols/symtab.h"
#include "unwind/runtime.h"

/* What the symbolizer lends a language. */
struct naming_aids {
    const struct runtime *runtime;
    const struct cfi *cfi;
    const char *path;
    const struct symtab *symtab;
    struct dwarf *dwarf; /* nullptr if there is none, or if the language does without */
    struct text *text;
    GStringChunk *names;
};

struct language {
    const struct runtime_kind *kind;
    bool uses_dwarf;
    bool has_calls; /* its functions are entered and left as C's are, so they can be traced */
    /* Adds the functions that symtab_add() does not. */
    void (*add_symbols)(const struct runtime *runtime, Elf *elf, struct symtab *symtab);
    /* As symbolizer_describe(). False for an address in ordinary code. */
    bool (*describe)(const struct naming_aids *naming, u64 address, GArray *frames);
};

extern const struct language go_language, haskell_language;

/* nullptr if `runtime` is. */
static inline const struct language *language_of(const struct runtime *runtime)
{
    const struct language *const languages[] = {&go_language, &haskell_language};
    for (size_t i = 0; runtime && i < G_N_ELEMENTS(languages); i++)
        if (languages[i]->kind == runtime->kind)
            return languages[i];
    return nullptr;
}
