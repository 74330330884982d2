/*
 * Only what a module exports has a symbol. The rest is named by DWARF if the module was built with
 * -g, or else by where its procedure starts, which an info table marks.
 */
#include "base/naming.h"
#include "symbols/language.h"
#include "symbols/z_encoding.h"
#include "unwind/ghc.h"
#include "unwind/ghc_info.h"

enum {
    PROCEDURE_MAX = 1 << 20
};

/* The runtime's frames are typed as data. */
static void haskell_add_symbols(const struct runtime *, Elf *elf, struct symtab *symtab)
{
    symtab_add_objects(symtab, elf, "_info");
}

/* Some of the runtime's code has no table before it, so the code before that bounds it too. */
static u64 procedure_start(const struct naming_aids *naming, u64 address)
{
    u64 lowest = MAX(cfi_gap(naming->cfi, address).start, address - MIN(address, PROCEDURE_MAX));
    u64 next = 0;
    for (u64 at = address & -(u64)WORD; at > lowest; at -= WORD) {
        const struct symbol *before = symtab_find(naming->symtab, at - 1, &next);
        if (!text_bytes(naming->text, at - 1, 1).size || ghc_starts_procedure(naming->text, at) ||
            ghc_frame_at(naming->text, at).type > GHC_BIG_FRAME || (before && before->size))
            return at;
    }
    return lowest ? lowest : address;
}

/* These need no symbol. The collector turns an update frame into another kind, which is no news. */
static const char *name_of_frame_type(enum ghc_type type)
{
    return type == GHC_UPDATE_FRAME  ? "stg_upd_frame"
           : type == GHC_CATCH_FRAME ? "stg_catch_frame"
           : type == GHC_STOP_FRAME  ? "stg_stop_thread"
                                     : nullptr;
}

static bool haskell_describe(const struct naming_aids *naming, u64 address, GArray *frames)
{
    if (span_has(ghc_runtime_entry(naming->runtime), address)) {
        g_array_append_vals(frames, &(struct source_frame){"StgRun"}, 1);
        return true;
    }
    if (runtime_find_fde(naming->runtime, naming->cfi, address, &(struct fde){}))
        return false;
    guint first = frames->len;
    if (naming->dwarf)
        dwarf_describe(naming->dwarf, address, true, frames);
    if (frames->len == first)
        g_array_append_vals(frames, &(struct source_frame){}, 1);
    struct source_frame *function = &g_array_index(frames, struct source_frame, first);
    u64 next = 0;
    const struct symbol *symbol = symtab_find(naming->symtab, address, &next);
    bool has_symbol = symbol && (symbol->size || symbol->start == address);
    if (!has_symbol && function->name)
        return true;
    u64 start = has_symbol ? symbol->start : procedure_start(naming, address);
    g_autofree char *name =
        has_symbol ? z_decode_symbol(symbol->name) : name_by_address(naming->path, start);
    const char *by_type = name_of_frame_type(ghc_frame_at(naming->text, start).type);
    function->name = g_string_chunk_insert_const(naming->names, by_type ? by_type : name);
    return true;
}

const struct language haskell_language = {&ghc_runtime, .uses_dwarf = true,
                                          .add_symbols = haskell_add_symbols, haskell_describe};
