#include "process/mapping.h"

#include "object/object.h"

void mapping_set_name(struct mapping *mapping, const char *name)
{
    static const char deleted[] = " (deleted)";
    static const char *const anonymous[] = {"//anon",    "[anon",          "[heap]", "[stack",
                                            "/dev/zero", "/anon_hugepage", "/SYSV"};
    mapping->is_deleted = g_str_has_suffix(name, deleted);
    size_t length = strlen(name) - (mapping->is_deleted ? strlen(deleted) : 0);
    g_autofree char *path = g_strndup(name, length);
    mapping->path = g_intern_string(path);
    mapping->is_anonymous = !*path;
    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
        mapping->is_anonymous |= g_str_has_prefix(path, anonymous[i]);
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
