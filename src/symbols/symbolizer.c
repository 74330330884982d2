#include "symbols/symbolizer.h"

#include "base/naming.h"
#include "object/sections.h"
#include "symbols/demangle.h"
#include "symbols/language.h"
#include "symbols/plt.h"
#include "symbols/routines.h"
#include "symbols/symtab.h"

enum {
    ROUTINE_MAX = 1 << 16
};

struct symbolizer {
    const struct symbol_sources *sources;
    const struct object *object;
    struct object *mini;
    Elf *elf, *debug_elf;
    struct symtab *symtab;
    struct plt *plt;
    const struct language *language; /* may be nullptr */
    struct dwarf *dwarf;
    bool has_sought_dwarf;
    GPtrArray *notes;
    struct routines *routines;
    struct span init, fini, code;
    GStringChunk *names;
    GHashTable *demangled; /* from a symbol's name, by pointer, to a string in `names` */
    GString *scratch;
    struct text text;
};

static struct symtab *read_symbols(struct symbolizer *symbolizer, Elf *own)
{
    struct symtab *symtab = symtab_new();
    symtab_add(symtab, own, symbolizer->debug_elf);
    if (symbolizer->language)
        symbolizer->language->add_symbols(symbolizer->sources->runtime,
                                          symbolizer->debug_elf ? symbolizer->debug_elf : own,
                                          symtab);
    symtab_seal(symtab);
    return symtab;
}

static struct span span_of_section(Elf *elf, const char *name)
{
    struct section section = section_by_name(elf, name);
    return section_span(&section);
}

static void open_dwarf(struct symbolizer *symbolizer)
{
    if (symbolizer->has_sought_dwarf)
        return;
    symbolizer->has_sought_dwarf = true;
    const struct symbol_sources *sources = symbolizer->sources;
    struct debug_file own = {(struct object *)sources->file.object, (char *)sources->file.path};
    const struct debug_file *file = object_has_dwarf(own.object) ? &own : &sources->debug;
    if (object_has_dwarf(file->object))
        symbolizer->dwarf = dwarf_new(&sources->file, file, symbolizer->notes);
}

struct symbolizer *symbolizer_new(const struct symbol_sources *sources, GPtrArray *notes)
{
    const struct object *object = sources->file.object;
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    symbolizer->sources = sources;
    symbolizer->object = object;
    symbolizer->notes = notes;
    symbolizer->language = language_of(sources->runtime);
    if (!symbolizer->language || symbolizer->language->uses_dwarf)
        open_dwarf(symbolizer);
    symbolizer->mini = sources->debug.object ? nullptr : debugfile_unpack_mini(object);
    symbolizer->elf = object_begin_elf(object);
    symbolizer->debug_elf =
        object_begin_elf(symbolizer->mini ? symbolizer->mini : sources->debug.object);
    symbolizer->plt = plt_new(object, symbolizer->elf);
    symbolizer->symtab = read_symbols(symbolizer, symbolizer->elf);
    symbolizer->init = span_of_section(symbolizer->elf, ".init");
    symbolizer->fini = span_of_section(symbolizer->elf, ".fini");
    symbolizer->code = span_of_section(symbolizer->elf, ".text");
    symbolizer->routines = routines_new(&symbolizer->text);
    if (object && !object_is_intact(object)) {
        g_ptr_array_add(notes, g_strdup_printf("%s was rewritten before wick had read its names",
                                               sources->file.path));
        symtab_free(symbolizer->symtab);
        plt_free(symbolizer->plt);
        symbolizer->symtab = read_symbols(symbolizer, nullptr);
        symbolizer->plt = plt_new(nullptr, nullptr);
        symbolizer->init = symbolizer->fini = (struct span){};
    }
    symbolizer->names = g_string_chunk_new(4096);
    symbolizer->demangled = g_hash_table_new(nullptr, nullptr);
    symbolizer->scratch = g_string_new(nullptr);
    text_init(&symbolizer->text, object_text(object));
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    g_string_free(symbolizer->scratch, true);
    routines_free(symbolizer->routines);
    g_hash_table_unref(symbolizer->demangled);
    g_string_chunk_free(symbolizer->names);
    plt_free(symbolizer->plt);
    symtab_free(symbolizer->symtab);
    elf_end(symbolizer->debug_elf);
    elf_end(symbolizer->elf);
    g_clear_pointer(&symbolizer->dwarf, dwarf_free);
    g_clear_pointer(&symbolizer->mini, object_free);
    g_free(symbolizer);
}

void symbolizer_unpack(struct symbolizer *symbolizer)
{
    if (symbolizer->dwarf)
        dwarf_unpack(symbolizer->dwarf);
}

static const char *nameless(struct symbolizer *symbolizer, u64 start)
{
    g_autofree char *name = name_by_address(symbolizer->sources->file.path, start);
    return g_string_chunk_insert_const(symbolizer->names, name);
}

static const char *demangled(struct symbolizer *symbolizer, const char *symbol)
{
    if (*symbol != '_' && !strchr(symbol, '@'))
        return symbol;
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
    g_autofree char *name = g_strconcat(demangled(symbolizer, target), "@plt", nullptr);
    return g_string_chunk_insert_const(symbolizer->names, name);
}

/* A symbol without a size reaches as far as its FDE or its flow of control does, and no further. */
static bool reaches(struct symbolizer *symbolizer, const struct symbol *symbol, u64 next,
                    u64 address)
{
    struct fde fde;
    if (cfi_find(symbolizer->sources->cfi, address, &fde))
        return fde.span.start <= symbol->start;
    struct span within = {symbol->start, MIN(next, symbol->start + ROUTINE_MAX)};
    return address < text_routine_end(&symbolizer->text, within);
}

static const char *name_by_symbol(struct symbolizer *symbolizer, u64 address)
{
    u64 next = 0;
    const struct symbol *symbol = symtab_find(symbolizer->symtab, address, &next);
    if (symbol && (symbol->size || reaches(symbolizer, symbol, next, address)))
        return symbol->name;
    /* Each of these sections is one function, whose symbol is the first to be stripped. */
    if (span_has(symbolizer->init, address))
        return "_init";
    return span_has(symbolizer->fini, address) ? "_fini" : nullptr;
}

static u64 function_start(struct symbolizer *symbolizer, u64 address)
{
    struct fde fde;
    if (cfi_find(symbolizer->sources->cfi, address, &fde))
        return fde.span.start;
    struct span gap = cfi_gap(symbolizer->sources->cfi, address);
    gap.start = MAX(gap.start, symbolizer->code.start);
    return routines_find_start(symbolizer->routines, gap, address);
}

void symbolizer_describe(struct symbolizer *symbolizer, u64 address, GArray *frames)
{
    guint first = frames->len;
    struct stub stub;
    if (plt_find(symbolizer->plt, address, &stub)) {
        g_array_append_vals(frames, &(struct source_frame){.name = stub_name(symbolizer, &stub)},
                            1);
        return;
    }
    const struct symbol_sources *sources = symbolizer->sources;
    struct naming_aids naming = {sources->runtime,   sources->cfi,      sources->file.path,
                                 symbolizer->symtab, symbolizer->dwarf, &symbolizer->text,
                                 symbolizer->names};
    if (symbolizer->language && symbolizer->language->describe(&naming, address, frames))
        return;
    open_dwarf(symbolizer);
    /* The symbol tells a function's pieces and clones apart, which DWARF does not. */
    const char *symbol = name_by_symbol(symbolizer, address);
    if (symbolizer->dwarf)
        dwarf_describe(symbolizer->dwarf, address, !symbol, frames);
    if (frames->len == first)
        g_array_append_vals(frames, &(struct source_frame){}, 1);

    struct source_frame *function = &g_array_index(frames, struct source_frame, first);
    function->name = symbol ? symbol : function->name;
    if (!function->name && !symbolizer->object) {
        g_array_set_size(frames, first);
        return;
    }
    /* An inlined call whose name is lost is left out, and its line goes to no other. */
    guint kept = first;
    for (guint i = first; i < frames->len; i++) {
        struct source_frame frame = g_array_index(frames, struct source_frame, i);
        if (frame.name && *frame.name)
            frame.name = demangled(symbolizer, frame.name);
        else if (i == first)
            frame.name = nameless(symbolizer, function_start(symbolizer, address));
        else
            continue;
        g_array_index(frames, struct source_frame, kept++) = frame;
    }
    g_array_set_size(frames, kept);
}

struct span symbolizer_bounds(struct symbolizer *symbolizer, u64 address)
{
    u64 next = 0;
    const struct symbol *symbol = symtab_find(symbolizer->symtab, address, &next);
    if (symbol && symbol->size)
        return (struct span){symbol->start, symbol->start + symbol->size};
    struct fde fde;
    if (cfi_find(symbolizer->sources->cfi, address, &fde))
        return fde.span;
    u64 start = function_start(symbolizer, address);
    return (struct span){
        start, MAX(text_routine_end(&symbolizer->text, (struct span){start, start + ROUTINE_MAX}),
                   address + 1)};
}
