#include "process/mapping.h"

#include "base/search.h"
#include "object/object.h"

void mapping_set_name(struct mapping *mapping, const char *name)
{
    static const char deleted[] = " (deleted)";
    static const char *const anonymous[] = {"//anon",    "[anon",          "[heap]", "[stack",
                                            "/dev/zero", "/anon_hugepage", "/SYSV"};
    mapping->is_deleted = g_str_has_suffix(name, deleted);
    size_t length = strlen(name) - (mapping->is_deleted ? strlen(deleted) : 0);
    mapping->path = g_ref_string_new_len(name, (gssize)length);
    mapping->is_anonymous = !length;
    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
        mapping->is_anonymous |= g_str_has_prefix(mapping->path, anonymous[i]);
}

struct mapping mapping_copy(const struct mapping *mapping)
{
    if (mapping->path)
        g_ref_string_acquire(mapping->path);
    if (mapping->build_id)
        g_ref_string_acquire(mapping->build_id);
    return *mapping;
}

void mapping_clear(struct mapping *mapping)
{
    g_clear_pointer(&mapping->path, g_ref_string_release);
    g_clear_pointer(&mapping->build_id, g_ref_string_release);
}

bool mapping_find_bias(const struct mapping *mapping, const struct object *file, u64 *bias)
{
    u64 size = mapping->span.end - mapping->span.start, address = 0;
    if (!object_address_of_mapping(file, (struct span){mapping->offset, mapping->offset + size},
                                   &address))
        return false;
    *bias = mapping->span.start - address;
    return true;
}

GArray *mappings_new(void)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    g_array_set_clear_func(mappings, (GDestroyNotify)mapping_clear);
    return mappings;
}

static struct mapping part_of(const struct mapping *mapping, struct span span)
{
    struct mapping part = mapping_copy(mapping);
    part.offset += span.start - part.span.start;
    part.span = span;
    return part;
}

guint mappings_unmap(GArray *mappings, struct span span)
{
    guint first = (guint)array_count_at_or_below(mappings, struct mapping, span.start);
    guint end = (guint)array_count_at_or_below(mappings, struct mapping, span.end - 1);
    if (first && g_array_index(mappings, struct mapping, first - 1).span.end > span.start)
        first--;
    if (first == end)
        return first;

    const struct mapping *lowest = &g_array_index(mappings, struct mapping, first);
    const struct mapping *highest = &g_array_index(mappings, struct mapping, end - 1);
    struct mapping remains[2];
    guint count = 0;
    if (lowest->span.start < span.start)
        remains[count++] = part_of(lowest, (struct span){lowest->span.start, span.start});
    guint hole = first + count;
    if (highest->span.end > span.end)
        remains[count++] = part_of(highest, (struct span){span.end, highest->span.end});
    g_array_insert_vals(g_array_remove_range(mappings, first, end - first), first, remains, count);
    return hole;
}
