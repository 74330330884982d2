/*
 * One pass over a unit finds its functions. A function's inlined calls are read when an address
 * first falls in it, into a flat list in which each scope knows where those inside it end.
 */
#include "symbols/dwarf/scopes.h"

#include <dwarf.h>

#include "base/search.h"

struct function {
    struct span span;
    u32 entry;
    u32 scope_plus_one;
};

struct scopes {
    const struct unit *unit;
    GArray *functions, *scopes, *spans;
    GStringChunk *names;
};

static void list_functions(struct scopes *scopes)
{
    const struct unit *unit = scopes->unit;
    for (struct cursor cursor = unit_entries(unit, unit->first_entry); cursor_left(&cursor);) {
        u32 offset = (u32)cursor_offset(&cursor);
        const struct abbreviation *kind = entry_begin(unit->abbreviations, &cursor);
        if (!kind)
            continue;
        if (!kind->has_code || kind->tag != DW_TAG_subprogram) {
            entry_skip(unit->abbreviations, kind, &cursor);
            continue;
        }
        struct entry entry;
        entry_read(unit->abbreviations, kind, &cursor, &entry);
        unit_list_code(unit, &entry, scopes->spans);
        for (guint i = 0; i < scopes->spans->len; i++) {
            struct function function = {g_array_index(scopes->spans, struct span, i), offset, 0};
            g_array_append_val(scopes->functions, function);
        }
        g_array_set_size(scopes->spans, 0);
    }
    spans_seal(scopes->functions);
}

struct scopes *scopes_new(const struct unit *unit)
{
    struct scopes *scopes = g_new(struct scopes, 1);
    *scopes =
        (struct scopes){unit, g_array_new(false, false, sizeof(struct function)),
                        g_array_new(false, false, sizeof(struct scope)),
                        g_array_new(false, false, sizeof(struct span)), g_string_chunk_new(256)};
    list_functions(scopes);
    return scopes;
}

void scopes_free(struct scopes *scopes)
{
    g_array_unref(scopes->functions);
    g_array_unref(scopes->scopes);
    g_array_unref(scopes->spans);
    g_string_chunk_free(scopes->names);
    g_free(scopes);
}

static struct scope *scope_at(const struct scopes *scopes, u32 index)
{
    return &g_array_index(scopes->scopes, struct scope, index);
}

static void add_scope(struct scopes *scopes, u32 offset, const struct entry *entry)
{
    struct scope scope = {
        nullptr,
        {(u32)entry->at[SLOT_CALL_FILE].number, (u32)entry->at[SLOT_CALL_LINE].number},
        offset,
        scopes->spans->len,
        .end = scopes->scopes->len + 1};
    unit_list_code(scopes->unit, entry, scopes->spans);
    scope.span_count = scopes->spans->len - scope.first_span;
    g_array_append_val(scopes->scopes, scope);
}

/*
 * A function nested in this one has code of its own elsewhere, so what is inlined there never fits.
 */
static void read_function(struct scopes *scopes, u32 offset)
{
    enum {
        NO_SCOPE = G_MAXUINT32
    };
    const struct abbreviations *table = scopes->unit->abbreviations;
    struct cursor cursor = unit_entries(scopes->unit, offset);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(u32));
    do {
        u32 here = (u32)cursor_offset(&cursor), index = NO_SCOPE;
        const struct abbreviation *kind = entry_begin(table, &cursor);
        if (kind &&
            (here == offset || (kind->has_code && kind->tag == DW_TAG_inlined_subroutine))) {
            struct entry entry;
            entry_read(table, kind, &cursor, &entry);
            index = scopes->scopes->len;
            add_scope(scopes, here, &entry);
        } else if (kind) {
            entry_skip(table, kind, &cursor);
        } else if (open->len) {
            index = g_array_index(open, u32, open->len - 1);
            g_array_set_size(open, open->len - 1);
            if (index != NO_SCOPE)
                scope_at(scopes, index)->end = scopes->scopes->len;
        }
        if (kind && kind->has_children)
            g_array_append_val(open, index);
    } while (open->len && !cursor.broken);
}

static bool scope_has(const struct scopes *scopes, const struct scope *scope, u64 address)
{
    for (u32 i = 0; i < scope->span_count; i++)
        if (span_has(g_array_index(scopes->spans, struct span, scope->first_span + i), address))
            return true;
    return false;
}

/* glibc's aliases, such as __GI___libc_read, are linkage names too, and no help to a reader. */
static bool is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static const char *find_name(const struct scopes *scopes, const struct scope *scope)
{
    enum {
        HOPS_MAX = 16
    };
    const struct unit *unit = scopes->unit;
    struct attribute next = {scope->entry, DW_FORM_ref_addr};
    const char *plain = nullptr, *linkage = nullptr;
    const struct unit *declaring_unit = nullptr;
    u64 declaration = 0;
    struct entry entry;
    for (int hop = 0; hop < HOPS_MAX && (unit = unit_follow(unit, next, &entry)); hop++) {
        linkage = linkage ? linkage : unit_string(unit, entry.at[SLOT_LINKAGE_NAME]);
        if (is_mangled(linkage))
            return linkage;
        plain = plain ? plain : unit_string(unit, entry.at[SLOT_NAME]);
        next = entry.at[SLOT_ORIGIN];
        declaring_unit = unit;
        declaration = entry.offset;
    }
    if (!plain)
        return linkage;
    /* gcc gives no linkage name to what has internal linkage, such as a lambda. */
    g_autoptr(GString) name = g_string_new(nullptr);
    unit_qualify(declaring_unit, declaration, name);
    return name->len ? g_string_chunk_insert_const(scopes->names, g_string_append(name, plain)->str)
                     : plain;
}

void scopes_find(struct scopes *scopes, u64 address, bool names_function, GArray *chain)
{
    struct function *function = spans_find(scopes->functions, address);
    if (!function)
        return;
    if (!function->scope_plus_one) {
        guint first = scopes->scopes->len;
        read_function(scopes, function->entry);
        if (scopes->scopes->len == first)
            return;
        function->scope_plus_one = first + 1;
    }
    for (u32 index = function->scope_plus_one - 1, end = index + 1; index < end;) {
        struct scope *scope = scope_at(scopes, index);
        bool is_around = scope_has(scopes, scope, address);
        if (is_around) {
            if (!scope->name && (names_function || index >= function->scope_plus_one))
                scope->name = find_name(scopes, scope);
            g_array_append_vals(chain, scope, 1);
            end = scope->end;
        }
        index = is_around ? index + 1 : scope->end;
    }
}
