#include "symbols/symbolizer.h"

#include "symbols/demangle.h"
#include "symbols/plt.h"
#include "symbols/symtab.h"

struct symbolizer {
    struct symbol_sources sources;
    Elf *elf, *debug_elf;
    struct symtab *symtab;
    struct plt *plt;
    GStringChunk *names;
    GHashTable *demangled; /* from a symbol's name, by pointer, to a string in `names` */
    GString *scratch;
    struct text text;
};

static struct symtab *read_symbols(const struct symbolizer *symbolizer)
{
    struct symtab *symtab = symtab_new();
    if (object_is_intact(symbolizer->sources.object)) {
        if (!symtab_add(symtab, symbolizer->elf, SHT_SYMTAB))
            symtab_add(symtab, symbolizer->debug_elf, SHT_SYMTAB);
        symtab_add(symtab, symbolizer->elf, SHT_DYNSYM);
    }
    if (!object_is_intact(symbolizer->sources.object)) {
        symtab_free(symtab);
        symtab = symtab_new();
        symtab_add(symtab, symbolizer->debug_elf, SHT_SYMTAB);
    }
    symtab_seal(symtab);
    return symtab;
}

struct symbolizer *symbolizer_new(const struct symbol_sources *sources)
{
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->sources = *sources;
    symbolizer->elf = object_begin_elf(sources->object);
    symbolizer->debug_elf = sources->debug ? object_begin_elf(sources->debug) : NULL;
    symbolizer->plt = plt_new(sources->object, symbolizer->elf);
    symbolizer->symtab = read_symbols(symbolizer);
    symbolizer->names = g_string_chunk_new(4096);
    symbolizer->demangled = g_hash_table_new(NULL, NULL);
    symbolizer->scratch = g_string_new(NULL);
    text_init(&symbolizer->text, object_text(sources->object));
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    g_string_free(symbolizer->scratch, true);
    g_hash_table_unref(symbolizer->demangled);
    g_string_chunk_free(symbolizer->names);
    plt_free(symbolizer->plt);
    symtab_free(symbolizer->symtab);
    elf_end(symbolizer->debug_elf);
    elf_end(symbolizer->elf);
    g_free(symbolizer);
}

char *name_by_address(const char *path, u64 address)
{
    const char *slash = strrchr(path, '/');
    return g_strdup_printf("%s+0x%llx", slash ? slash + 1 : path, address);
}

static const char *nameless(struct symbolizer *symbolizer, u64 start)
{
    g_autofree char *name = name_by_address(symbolizer->sources.path, start);
    return g_string_chunk_insert_const(symbolizer->names, name);
}

static const char *demangled(struct symbolizer *symbolizer, const char *symbol)
{
    char *name = g_hash_table_lookup(symbolizer->demangled, symbol);
    if (!name) {
        demangle(symbol, symbolizer->scratch);
        name = g_string_chunk_insert(symbolizer->names, symbolizer->scratch->str);
        g_hash_table_insert(symbolizer->demangled, (void *)symbol, name);
    }
    return name;
}

static const char *stub_name(struct symbolizer *symbolizer, const struct stub *stub)
{
    u64 next = 0;
    const char *target = stub->symbol;
    const struct symbol *resolver = symtab_find(symbolizer->symtab, stub->resolver, &next);
    if (stub->resolver && resolver && resolver->start == stub->resolver)
        target = resolver->name;
    if (!target)
        return nameless(symbolizer, stub->start);
    g_autofree char *name = g_strconcat(demangled(symbolizer, target), "@plt", NULL);
    return g_string_chunk_insert_const(symbolizer->names, name);
}

/* A symbol without a size reaches as far as its FDE or its flow of control does, and no further. */
static bool reaches(struct symbolizer *symbolizer, const struct symbol *symbol, u64 next,
                    u64 address)
{
    enum {
        ROUTINE_MAX = 1 << 16
    };
    struct fde fde;
    if (cfi_find(symbolizer->sources.cfi, address, &fde))
        return fde.span.start <= symbol->start;
    struct span within = {symbol->start, MIN(next, symbol->start + ROUTINE_MAX)};
    return address < text_routine_end(&symbolizer->text, within);
}

const char *symbolizer_name(struct symbolizer *symbolizer, u64 address)
{
    struct stub stub;
    if (plt_find(symbolizer->plt, address, &stub))
        return stub_name(symbolizer, &stub);

    u64 next = 0;
    const struct symbol *symbol = symtab_find(symbolizer->symtab, address, &next);
    if (symbol && (symbol->size || reaches(symbolizer, symbol, next, address)))
        return demangled(symbolizer, symbol->name);

    struct fde fde;
    return nameless(symbolizer,
                    cfi_find(symbolizer->sources.cfi, address, &fde) ? fde.span.start : address);
}
