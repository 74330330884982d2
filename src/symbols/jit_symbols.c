#include "symbols/jit_symbols.h"

#include "base/search.h"

enum {
    /*
     * A function is listed under each bucket that it touches, in the smallest size that needs few.
     */
    SMALLEST_BUCKET_BITS = 8,
    LEVEL_BITS = 4,
    LEVELS = 6,
    FUNCTION_MAX = 1 << 30,
};

struct link {
    u32 symbol;
    u32 earlier_plus_one;
};

struct jit_symbols {
    bool may_come_late;
    GPtrArray *symbols;
    GArray *lines, *links;
    guint unclaimed_line;
    GHashTable *buckets; /* to 1 + the index of the bucket's latest link */
    GStringChunk *strings;
};

struct jit_symbols *jit_symbols_new(bool may_come_late)
{
    struct jit_symbols *symbols = g_new(struct jit_symbols, 1);
    *symbols = (struct jit_symbols){.may_come_late = may_come_late,
                                    .symbols = g_ptr_array_new_with_free_func(g_free),
                                    .lines = g_array_new(false, false, sizeof(struct jit_line)),
                                    .links = g_array_new(false, false, sizeof(struct link)),
                                    .buckets = g_hash_table_new(nullptr, nullptr),
                                    .strings = g_string_chunk_new(1 << 14)};
    return symbols;
}

void jit_symbols_free(struct jit_symbols *symbols)
{
    g_ptr_array_unref(symbols->symbols);
    g_array_unref(symbols->lines);
    g_array_unref(symbols->links);
    g_hash_table_unref(symbols->buckets);
    g_string_chunk_free(symbols->strings);
    g_free(symbols);
}

static unsigned bucket_bits(unsigned level)
{
    return SMALLEST_BUCKET_BITS + LEVEL_BITS * level;
}

static void *bucket_key(u64 address, unsigned level)
{
    return GSIZE_TO_POINTER((address >> bucket_bits(level)) * LEVELS + level);
}

static u32 latest_link(const struct jit_symbols *symbols, u64 address, unsigned level)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(symbols->buckets, bucket_key(address, level)));
}

void jit_symbols_add_line(struct jit_symbols *symbols, u64 address, const char *file, u32 line)
{
    struct jit_line added = {address, g_string_chunk_insert_const(symbols->strings, file), line};
    g_array_append_val(symbols->lines, added);
}

void jit_symbols_add(struct jit_symbols *symbols, struct span span, struct span announced,
                     struct bytes name)
{
    guint first_line = symbols->unclaimed_line;
    symbols->unclaimed_line = symbols->lines->len;
    if (span.start >= span.end || span.end - span.start > FUNCTION_MAX || !name.size || !*name.data)
        return;
    struct jit_symbol symbol = {
        span, announced,
        g_string_chunk_insert_len(symbols->strings, (const char *)name.data, (gssize)name.size),
        first_line, symbols->lines->len - first_line};
    unsigned level = 0;
    while ((span.end - span.start) >> bucket_bits(level + 1))
        level++;
    unsigned bits = bucket_bits(level);
    for (u64 bucket = span.start >> bits; bucket <= (span.end - 1) >> bits; bucket++) {
        struct link link = {symbols->symbols->len, latest_link(symbols, bucket << bits, level)};
        g_array_append_val(symbols->links, link);
        g_hash_table_insert(symbols->buckets, bucket_key(bucket << bits, level),
                            GUINT_TO_POINTER(symbols->links->len));
    }
    g_ptr_array_add(symbols->symbols, g_memdup2(&symbol, sizeof symbol));
}

/* Indexes into the symbols, plus one. */
struct rivals {
    u32 before;                /* the last that was surely announced before */
    u32 during;                /* the last that may have been announced meanwhile */
    u32 after;                 /* one that was surely announced later */
    bool differ, later_differ; /* among those of the last two kinds */
};

static const struct jit_symbol *symbol_at(const struct jit_symbols *symbols, u32 index_plus_one)
{
    return index_plus_one ? symbols->symbols->pdata[index_plus_one - 1] : nullptr;
}

static bool differ(const struct jit_symbols *symbols, u32 left, u32 right)
{
    return left && right &&
           !g_str_equal(symbol_at(symbols, left)->name, symbol_at(symbols, right)->name);
}

static void find_rivals(const struct jit_symbols *symbols, u32 link_plus_one, u64 address,
                        struct span when, struct rivals *rivals)
{
    while (link_plus_one) {
        const struct link *link = &g_array_index(symbols->links, struct link, link_plus_one - 1);
        u32 index = link->symbol + 1;
        const struct jit_symbol *symbol = symbol_at(symbols, index);
        link_plus_one = link->earlier_plus_one;
        if (!span_has(symbol->span, address))
            continue;
        if (symbol->announced.start > when.end) {
            rivals->later_differ |= differ(symbols, rivals->after, index);
            rivals->after = index;
        } else if (symbol->announced.end > when.start) {
            /* Two that came in one write may both have been held back. */
            bool came_with_later =
                rivals->after &&
                symbol_at(symbols, rivals->after)->announced.end == symbol->announced.end;
            rivals->differ |= differ(symbols, rivals->during, index) ||
                              (came_with_later && differ(symbols, rivals->after, index));
            rivals->during = MAX(rivals->during, index);
        } else {
            rivals->before = MAX(rivals->before, index);
            return;
        }
    }
}

struct jit_match jit_symbols_find(const struct jit_symbols *symbols, u64 address, struct span when)
{
    struct rivals rivals = {};
    for (unsigned level = 0; symbols->symbols->len && level < LEVELS; level++)
        find_rivals(symbols, latest_link(symbols, address, level), address, when, &rivals);
    if (rivals.differ || differ(symbols, rivals.before, rivals.during))
        return (struct jit_match){.is_ambiguous = true};
    u32 found = rivals.before ? rivals.before : rivals.during;
    if (found || !symbols->may_come_late)
        return (struct jit_match){symbol_at(symbols, found), false};
    return (struct jit_match){rivals.later_differ ? nullptr : symbol_at(symbols, rivals.after),
                              rivals.later_differ};
}

const struct jit_line *jit_symbols_line(const struct jit_symbols *symbols,
                                        const struct jit_symbol *symbol, u64 address)
{
    if (!symbol->line_count)
        return nullptr;
    const struct jit_line *lines =
        &g_array_index(symbols->lines, struct jit_line, symbol->first_line);
    size_t after = count_at_or_below(lines, symbol->line_count, sizeof *lines, address);
    return after && span_has(symbol->span, lines[after - 1].address) ? &lines[after - 1] : nullptr;
}
