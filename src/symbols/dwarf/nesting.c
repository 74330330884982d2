#include "symbols/dwarf/nesting.h"

#include <dwarf.h>

#include "base/search.h"

struct container {
    struct span span; /* from its own entry to the end of its children */
    u32 outer_plus_one;
    u32 depth;
    u16 tag;
};

struct nesting {
    const struct unit *unit;
    GArray *containers;
};

static bool is_container(const struct abbreviation *kind)
{
    return kind->has_children && (kind->tag == DW_TAG_namespace || kind->tag == DW_TAG_class_type ||
                                  kind->tag == DW_TAG_structure_type ||
                                  kind->tag == DW_TAG_union_type || kind->tag == DW_TAG_subprogram);
}

static struct container *container_at(const struct nesting *nesting, u32 index_plus_one)
{
    return index_plus_one
               ? &g_array_index(nesting->containers, struct container, index_plus_one - 1)
               : nullptr;
}

struct nesting *nesting_new(const struct unit *unit)
{
    struct nesting *nesting = g_new(struct nesting, 1);
    *nesting = (struct nesting){unit, g_array_new(false, false, sizeof(struct container))};
    u32 open = 0, depth = 0;
    for (struct cursor cursor = unit_entries(unit, unit->first_entry); cursor_left(&cursor);) {
        u64 offset = cursor_offset(&cursor);
        const struct abbreviation *kind = entry_begin(unit->abbreviations, &cursor);
        if (kind) {
            entry_skip(unit->abbreviations, kind, &cursor);
            struct container added = {{offset, offset}, open, depth, kind->tag};
            if (is_container(kind))
                open = g_array_append_val(nesting->containers, added)->len;
            depth += kind->has_children;
            continue;
        }
        depth--;
        if (open && container_at(nesting, open)->depth == depth) {
            container_at(nesting, open)->span.end = offset;
            open = container_at(nesting, open)->outer_plus_one;
        }
    }
    return nesting;
}

void nesting_free(struct nesting *nesting)
{
    g_array_unref(nesting->containers);
    g_free(nesting);
}

static const char *name_of(const struct unit *unit, const struct container *container)
{
    enum {
        HOPS_MAX = 4
    };
    struct attribute next = {container->span.start, DW_FORM_ref_addr};
    struct entry entry;
    for (int hop = 0; hop < HOPS_MAX && (unit = unit_follow(unit, next, &entry)); hop++) {
        const char *name = unit_string(unit, entry.at[SLOT_NAME]);
        if (name)
            return name;
        next = entry.at[SLOT_ORIGIN];
    }
    return container->tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

void nesting_qualify(const struct nesting *nesting, u64 offset, GString *name)
{
    enum {
        DEPTH_MAX = 32
    };
    gssize start = (gssize)name->len;
    u32 at = (u32)array_count_at_or_below(nesting->containers, struct container, offset - 1);
    for (int depth = 0; at && depth < DEPTH_MAX; at = container_at(nesting, at)->outer_plus_one) {
        if (!span_has(container_at(nesting, at)->span, offset))
            continue;
        g_string_insert(name, start, "::");
        g_string_insert(name, start, name_of(nesting->unit, container_at(nesting, at)));
        depth++;
    }
}
