#include "probe/catalog.h"

#include "base/inert.h"
#include "base/naming.h"
#include "base/search.h"
#include "symbols/demangle.h"
#include "symbols/language.h"
#include "unwind/go.h"
#include "unwind/landing_pads.h"
#include "unwind/rows.h"

enum {
    UNSIZED_MAX = 1 << 16
};

struct catalog {
    const struct binary *binary;
    Elf *elf, *debug_elf;
    GArray *aliases; /* of struct symbol: every name */
    struct symtab *symtab;
    bool is_sealed;
    struct plt *plt;
    GStringChunk *names;
    GString *scratch;
};

struct catalog *catalog_new(const struct binary *binary)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){binary,
                                object_begin_elf(binary->sources.file.object),
                                object_begin_elf(binary->sources.debug.object),
                                .symtab = symtab_new(),
                                .names = g_string_chunk_new(4096),
                                .scratch = g_string_new(nullptr)};
    symtab_add(catalog->symtab, catalog->elf, catalog->debug_elf);
    const struct language *language = language_of(binary->sources.runtime);
    if (language && language->has_calls)
        language->add_symbols(binary->sources.runtime, catalog->elf, catalog->symtab);
    catalog->aliases = symtab_list(catalog->symtab);
    catalog->plt = plt_new(binary->sources.file.object, catalog->elf);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    plt_free(catalog->plt);
    symtab_free(catalog->symtab);
    g_array_unref(catalog->aliases);
    elf_end(catalog->elf);
    elf_end(catalog->debug_elf);
    g_string_chunk_free(catalog->names);
    g_string_free(catalog->scratch, true);
    g_free(catalog);
}

const struct binary *catalog_binary(const struct catalog *catalog)
{
    return catalog->binary;
}

Elf *catalog_elf(const struct catalog *catalog)
{
    return catalog->debug_elf ? catalog->debug_elf : catalog->elf;
}

struct plt *catalog_plt(struct catalog *catalog)
{
    return catalog->plt;
}

static const char *keep(struct catalog *catalog, const char *name)
{
    g_autofree char *inert = make_inert(name);
    return g_string_chunk_insert_const(catalog->names, inert);
}

static const char *demangled(struct catalog *catalog, const char *symbol)
{
    demangle(symbol, catalog->scratch);
    return catalog->scratch->str;
}

/* Most files have no match, and are spared the sorting. */
static const struct symbol *symbol_at(struct catalog *catalog, u64 address, u64 *next)
{
    if (!catalog->is_sealed)
        symtab_seal(catalog->symtab);
    catalog->is_sealed = true;
    return symtab_find(catalog->symtab, address, next);
}

/* The size of a Go function's frame there, or -1. */
static s32 go_frame_size(const struct catalog *catalog, u64 address, struct go_function *function)
{
    const struct go_table *table = go_runtime_table(catalog->binary->sources.runtime);
    return table && go_table_find(table, address, function)
               ? go_value_at(table, function, GO_FRAME_SIZE, address)
               : -1;
}

bool catalog_is_go(const struct catalog *catalog, u64 address)
{
    return go_frame_size(catalog, address, &(struct go_function){}) >= 0;
}

void catalog_list_landings(const struct catalog *catalog, u64 function, GArray *addresses)
{
    const struct symbol_sources *sources = &catalog->binary->sources;
    struct go_function go;
    struct fde fde;
    if (go_frame_size(catalog, function, &go) >= 0 && go.recovery)
        g_array_append_val(addresses, go.recovery);
    else if (cfi_find(sources->cfi, function, &fde))
        landing_pads_find(&fde, object_text(sources->file.object), addresses);
}

bool catalog_is_frameless(const struct catalog *catalog, u64 address)
{
    s32 size = go_frame_size(catalog, address, &(struct go_function){});
    if (size >= 0)
        return !size;
    struct fde fde;
    struct row row;
    return !cfi_find(catalog->binary->sources.cfi, address, &fde) ||
           !rows_find(&fde, address, &row) ||
           (row_is_on_stack_pointer(&row) && row.cfa.offset == WORD);
}

static const char *cold_suffix(const char *name)
{
    const char *suffix = g_strrstr(name, ".cold");
    return suffix && strchr(".]", suffix[strlen(".cold")]) ? suffix : nullptr;
}

static struct routine routine_of(struct catalog *catalog, const struct symbol *symbol)
{
    struct routine routine = {{symbol->start, symbol->start + symbol->size},
                              keep(catalog, demangled(catalog, symbol->name)),
                              symbol->is_ifunc,
                              cold_suffix(symbol->name),
                              true};
    struct fde fde;
    u64 next = 0;
    if (!symbol->size) {
        symbol_at(catalog, symbol->start, &next);
        struct text text;
        text_init(&text, object_text(catalog->binary->sources.file.object));
        struct span within = {symbol->start, MIN(next, symbol->start + UNSIZED_MAX)};
        routine.span.end = cfi_find(catalog->binary->sources.cfi, symbol->start, &fde)
                               ? MIN(fde.span.end, next)
                               : text_routine_end(&text, within);
    }
    return routine;
}

struct routine catalog_at(struct catalog *catalog, u64 address)
{
    u64 next = 0;
    const struct symbol *symbol = symbol_at(catalog, address, &next);
    struct routine routine = symbol ? routine_of(catalog, symbol) : (struct routine){};
    struct fde fde;
    if (span_has(routine.span, address))
        return routine;
    if (plt_find(catalog->plt, address, &(struct stub){}) ||
        !cfi_find(catalog->binary->sources.cfi, address, &fde))
        return (struct routine){};
    g_autofree char *name = name_by_address(catalog->binary->sources.file.path, fde.span.start);
    return (struct routine){fde.span, keep(catalog, name),
                            .is_cold = !catalog_is_frameless(catalog, fde.span.start)};
}

/* Several files of a program may have such a function. Each one's parts are listed near it. */
struct routine catalog_owner(struct catalog *catalog, const struct routine *cold)
{
    const struct symbol *all = (const struct symbol *)catalog->aliases->data,
                        *end = all + catalog->aliases->len, *part = all, *best = nullptr;
    while (part < end && !(part->start == cold->span.start && cold_suffix(part->name)))
        part++;
    size_t length = part < end ? (size_t)(cold_suffix(part->name) - part->name) : 0;
    for (const struct symbol *each = all; length && each < end; each++)
        if (strncmp(each->name, part->name, length) == 0 && !each->name[length] &&
            (!best || ABS(each - part) < ABS(best - part)))
            best = each;
    return best ? routine_of(catalog, best) : (struct routine){};
}

/*
 * The longest word that every match has in its symbol, mangled or not. It saves demangling the
 * rest.
 */
static char *find_clue(const char *glob)
{
    g_autofree char *name = g_strndup(glob, strcspn(glob, "(<[ "));
    g_auto(GStrv) words = g_strsplit_set(name, "*?:.~", -1);
    const char *clue = "";
    for (char **word = words; *word; word++)
        clue = **word ? *word : clue;
    /* These have short forms, and a glob may start within a word that has. */
    bool is_abbreviated =
        strstr(glob, "std::") || strstr(glob, "operator") ||
        (strpbrk(glob, "*?") && strstr("std operator allocator basic_string basic_iostream", clue));
    return g_strdup(is_abbreviated || strpbrk(glob, " ") ||
                            (*glob == '*' && strlen(clue) <= strlen("unsigned"))
                        ? ""
                        : clue);
}

static void find_nameless(struct catalog *catalog, const struct description *description,
                          GArray *found)
{
    const char *glob = description->function;
    if (!strpbrk(glob, "*?") && !strstr(glob, "+0x"))
        return;
    struct cfi_range range = cfi_range_begin(
        catalog->binary->sources.cfi, object_code_span(catalog->binary->sources.file.object));
    for (struct fde fde; cfi_range_next(&range, &fde);) {
        g_autofree char *name = name_by_address(catalog->binary->sources.file.path, fde.span.start);
        if (fde.is_signal_frame || !glob_matches(glob, name))
            continue;
        struct routine routine = catalog_at(catalog, fde.span.start);
        if (routine.span.start == fde.span.start)
            g_array_append_val(found, routine);
    }
}

GArray *catalog_find(struct catalog *catalog, const struct description *description)
{
    GArray *found = g_array_new(false, false, sizeof(struct routine));
    g_autofree char *clue = find_clue(description->function);
    for (guint i = 0; i < catalog->aliases->len; i++) {
        const struct symbol *alias = &g_array_index(catalog->aliases, struct symbol, i);
        if (!strstr(alias->name, clue) ||
            (!g_str_equal(description->function, alias->name) &&
             !description_takes_name(description, demangled(catalog, alias->name))))
            continue;
        u64 next = 0;
        const struct symbol *best = symbol_at(catalog, alias->start, &next);
        if (!alias->size && best && best->start != alias->start) /* a label inside a function */
            continue;
        bool takes_best = best && best->start == alias->start &&
                          description_takes_name(description, demangled(catalog, best->name));
        struct routine routine = routine_of(catalog, takes_best ? best : alias);
        routine.is_ifunc |= best && best->start == alias->start && best->is_ifunc;
        g_array_append_val(found, routine);
    }
    find_nameless(catalog, description, found);

    array_sort_by_address(found);
    guint kept = 0;
    struct routine *all = (struct routine *)found->data;
    for (guint i = 0; i < found->len; i++)
        if (all[i].span.start < all[i].span.end &&
            (!kept || all[kept - 1].span.start != all[i].span.start))
            all[kept++] = all[i];
    return g_array_set_size(found, kept);
}

/* As many of the last parts of a name as `wanted` has. */
static const char *last_scopes(const char *name, const char *wanted)
{
    const char *start = g_strrstr(name, "::");
    for (const char *more = wanted; start && (more = strstr(more, "::")); more += 2)
        start = g_strrstr_len(name, start - name, "::");
    return start ? start + 2 : name;
}

void catalog_suggest(struct catalog *catalog, const char *wanted, GArray *suggestions)
{
    g_autofree char *plain = plain_function_name(wanted);
    size_t length = strlen(plain);
    unsigned limit = length > 3 ? 2 + (unsigned)length / 10 : 1;
    for (guint i = 0; i < catalog->aliases->len; i++) {
        g_autofree char *name = plain_function_name(
            demangled(catalog, g_array_index(catalog->aliases, struct symbol, i).name));
        const char *last = last_scopes(name, plain);
        unsigned distance = ABS((ptrdiff_t)(strlen(last) - length)) > limit
                                ? G_MAXUINT
                                : edit_distance(plain, last);
        if (distance <= limit)
            g_array_append_vals(suggestions, &(struct suggestion){make_inert(name), distance}, 1);
    }
}
