#include "process/binaries.h"

#include <fcntl.h>

#include "base/clock.h"
#include "object/paths.h"

struct binaries {
    GHashTable *by_key;
    GPtrArray *all; /* sites point into a binary even after a newer file has taken its key */
};

struct binaries *binaries_new(void)
{
    struct binaries *binaries = g_new(struct binaries, 1);
    binaries->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    binaries->all = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    g_hash_table_unref(binaries->by_key);
    g_ptr_array_unref(binaries->all);
    g_free(binaries);
}

static bool is_vdso(const struct mapping *mapping)
{
    /* A 32-bit process has another one. */
    return g_str_equal(mapping->path, VDSO_PATH) && mapping->span.start > G_MAXUINT32;
}

static char *key_of(const struct mapping *mapping)
{
    if (mapping->build_id || is_vdso(mapping))
        return g_strdup(is_vdso(mapping) ? VDSO_PATH : mapping->build_id);
    return g_strdup_printf("%llx:%llx", mapping->device, mapping->inode);
}

/* Without a build id, the file must be the same inode and not have been written since. */
static bool is_mapped_file(const struct object *object, const struct mapping *mapping)
{
    if (is_vdso(mapping))
        return true;
    if (mapping->build_id)
        return g_str_equal(object_build_id(object), mapping->build_id);
    const struct stat *status = object_status(object);
    u64 mapped = mapping->time + clock_read(CLOCK_REALTIME) - clock_now();
    /* Unlinking sets the ctime too, and nothing can write a file by a name that it no longer has.
     */
    u64 changed = nanoseconds_of(status->st_nlink ? status->st_ctim : status->st_mtim);
    return status->st_ino == mapping->inode && changed <= mapped;
}

static void attach(struct mapping *mapping, struct binary *binary)
{
    struct span offsets = {mapping->offset,
                           mapping->offset + mapping->span.end - mapping->span.start};
    u64 address = 0;
    if (!binary || !object_address_of_mapping(binary->sources.object, offsets, &address))
        return;
    mapping->state = MAPPING_OPEN;
    mapping->binary = binary;
    mapping->bias = mapping->span.start - address;
}

static struct binary *find_known(const struct binaries *binaries, const struct mapping *mapping)
{
    g_autofree char *key = key_of(mapping);
    struct binary *binary = g_hash_table_lookup(binaries->by_key, key);
    const struct object *object = binary ? binary->sources.object : NULL;
    return object && is_mapped_file(object, mapping) && object_is_intact(object) ? binary : NULL;
}

void binaries_open_if_known(struct binaries *binaries, struct mapping *mapping)
{
    attach(mapping, find_known(binaries, mapping));
}

static struct object *accept_file(int fd, const struct mapping *mapping)
{
    owned(object) object = object_open(fd);
    return object && is_mapped_file(object, mapping) ? g_steal_pointer(&object) : NULL;
}

/* The process may be gone, or its id may name another by now: each candidate has to prove itself.
 */
static struct object *find_file(u32 pid, const struct mapping *mapping)
{
    if (is_vdso(mapping))
        return object_open_vdso();
    if (*mapping->path != '/')
        return NULL;
    g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%llx-%llx", pid,
                                              mapping->span.start, mapping->span.end);
    struct object *object = accept_file(path_open_regular(AT_FDCWD, mapped), mapping);
    if (object)
        return object;

    g_autofree char *root_link = g_strdup_printf("/proc/%u/root", pid);
    auto_close int root = open(root_link, O_PATH | O_CLOEXEC);
    object = accept_file(path_open_regular(root, mapping->path), mapping);
    return object ? object : accept_file(path_open_regular(AT_FDCWD, mapping->path), mapping);
}

static struct binary *open_new(struct binaries *binaries, u32 pid, const struct mapping *mapping)
{
    struct object *object = find_file(pid, mapping);
    struct binary *binary = object ? binary_new(object, mapping->path) : NULL;
    if (binary) {
        g_ptr_array_add(binaries->all, binary);
        g_hash_table_insert(binaries->by_key, key_of(mapping), binary);
    }
    return binary;
}

void binaries_open(struct binaries *binaries, u32 pid, struct mapping *mapping)
{
    /* JIT compilers map their code twice through a memfd, once to write it and once to run it. */
    bool may_be_generated = !mapping->build_id && g_str_has_prefix(mapping->path, "/memfd:");
    mapping->state = may_be_generated ? MAPPING_GENERATED : MAPPING_UNREADABLE;
    struct binary *binary = find_known(binaries, mapping);
    attach(mapping, binary ? binary : open_new(binaries, pid, mapping));
}
