#include "object/debugfile.h"

struct object *debugfile_open(const struct object *object)
{
    const char *id = object_build_id(object);
    if (strlen(id) <= 2)
        return NULL;
    g_autofree char *path = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    owned(object) debug = object_open_path(path);
    return debug && g_str_equal(object_build_id(debug), id) ? g_steal_pointer(&debug) : NULL;
}
