#include "process/binaries.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "process/trampolines.h"

enum {
    COPY_MAX = 8 << 20,
    ALL_COPIES_MAX = 128 << 20,
    /* A file that no process maps may soon run again, as a compiler does. */
    IDLE_BINARIES_MAX = 32,
};

constexpr u64 IDLE_TIME_MAX = 60 * SECOND;
constexpr u64 SWEEP_INTERVAL = 3 * SECOND;

struct binaries {
    const struct debug_options *options;
    u64 copied, next_sweep;
    GPtrArray *trampolines;
    GHashTable *by_key;
    GPtrArray *all; /* a binary may be mapped even after a newer file has taken its key */
};

struct binaries *binaries_new(const struct debug_options *options)
{
    struct binaries *binaries = g_new0(struct binaries, 1);
    binaries->options = options;
    binaries->next_sweep = clock_now() + SWEEP_INTERVAL;
    binaries->trampolines = g_ptr_array_new_with_free_func((GDestroyNotify)trampolines_free);
    binaries->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    binaries->all = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    g_hash_table_unref(binaries->by_key);
    g_ptr_array_unref(binaries->all);
    g_ptr_array_unref(binaries->trampolines);
    g_free(binaries);
}

static bool is_vdso(const struct mapping *mapping)
{
    /* A 32-bit process has another one. */
    return g_str_equal(mapping->path, VDSO_PATH) && !mapping->build_id &&
           mapping->span.start > G_MAXUINT32;
}

static char *key_of(const struct mapping *mapping)
{
    if (mapping->build_id || is_vdso(mapping))
        return g_strdup(is_vdso(mapping) ? VDSO_PATH : mapping->build_id);
    return g_strdup_printf("%llx:%llx", mapping->device, mapping->inode);
}

/* Without a build id, the file must be the same inode and not have been written since. */
static bool is_mapped_file(const struct object *object, const struct mapping *mapping,
                           bool is_still_mapped)
{
    if (is_vdso(mapping))
        return true;
    if (mapping->build_id)
        return g_str_equal(object_build_id(object), mapping->build_id);
    const struct stat *status = object_status(object);
    u64 mapped = mapping->time + clock_read(CLOCK_REALTIME) - clock_now();
    /* Only the ctime shows a copy that keeps the mtime, but unlinking and renaming set it too. */
    u64 changed =
        nanoseconds_of(status->st_nlink && !is_still_mapped ? status->st_ctim : status->st_mtim);
    u32 generation = mapping->generation ? object_generation(object) : 0;
    return status->st_ino == mapping->inode && changed <= mapped &&
           (!generation || generation == mapping->generation);
}

static void attach(struct mapping *mapping, struct binary *binary)
{
    if (!binary || !mapping_find_bias(mapping, binary->sources.file.object, &mapping->bias))
        return;
    mapping->state = MAPPING_OPEN;
    mapping->binary = binary;
    binary->last_mapped = clock_now();
}

static struct binary *find_known(const struct binaries *binaries, const struct mapping *mapping)
{
    if (mapping->is_anonymous)
        return nullptr;
    g_autofree char *key = key_of(mapping);
    struct binary *binary = g_hash_table_lookup(binaries->by_key, key);
    const struct object *object = binary ? binary->sources.file.object : nullptr;
    return object && is_mapped_file(object, mapping, false) &&
                   (mapping->build_id ? object_is_intact(object) : object_is_current(object))
               ? binary
               : nullptr;
}

void binaries_open_if_known(struct binaries *binaries, struct mapping *mapping)
{
    attach(mapping, find_known(binaries, mapping));
}

char *binaries_path_in_perf_cache(const char *build_id, const char *name)
{
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".debug", nullptr);
    return g_strdup_printf("%s/.build-id/%.2s/%s/%s", chosen ? chosen : usual, build_id,
                           build_id + MIN(strlen(build_id), 2), name);
}

/* For a process that is past, `perf record` may have kept a copy. */
static struct object *find_copy(const struct mapping *mapping)
{
    bool is_kernels = g_str_equal(mapping->path, VDSO_PATH);
    g_autofree char *path =
        binaries_path_in_perf_cache(mapping->build_id, is_kernels ? "vdso" : "elf");
    owned(object) object = object_open_path(path);
    if (!object && is_kernels)
        object = object_open_vdso();
    return object && is_mapped_file(object, mapping, false) ? g_steal_pointer(&object) : nullptr;
}

/*
 * The process may be gone, or its id may name another by now: each candidate has to prove itself.
 */
static struct object *find_file(u32 pid, struct mapping *mapping, GPtrArray *notes)
{
    if (is_vdso(mapping))
        return object_open_vdso();
    bool has_seen_other = false;
    for (unsigned way = 0; *mapping->path == '/' && way < PROCFS_WAYS_TO_FILE; way++) {
        int fd = procfs_open_mapped(pid, mapping, way);
        if (fd < 0 && errno == EMFILE)
            g_ptr_array_add(notes, g_strdup("wick has too many files open: raise ulimit -Hn"));
        struct stat status;
        bool is_same_inode = fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode;
        owned(object) object = object_open(fd);
        if (object && is_mapped_file(object, mapping, way == 0))
            return g_steal_pointer(&object);
        if (!object && is_same_inode) /* it is no ELF file */
            mapping->state = MAPPING_GENERATED;
        has_seen_other |= object != nullptr;
    }
    struct object *copy = !pid && mapping->build_id ? find_copy(mapping) : nullptr;
    if (has_seen_other && !copy)
        g_ptr_array_add(
            notes, g_strdup_printf("%s was not used: %s", mapping->path,
                                   mapping->build_id
                                       ? "its build id does not match that of the file that ran"
                                       : "it has changed since it ran"));
    return copy;
}

/* Package managers replace files. It is a developer's own that get rebuilt in place. */
static void copy_if_volatile(struct binaries *binaries, struct object *object, const char *path)
{
    u64 size = (u64)object_status(object)->st_size;
    if (*path != '/' || g_str_has_prefix(path, "/usr/") || size > COPY_MAX ||
        binaries->copied + size > ALL_COPIES_MAX)
        return;
    object_copy(object);
    binaries->copied += object_size_of_copy(object);
}

static void add(struct binaries *binaries, struct binary *binary)
{
    const char *build_id = object_build_id(binary->sources.file.object);
    binary->last_mapped = clock_now();
    g_ptr_array_add(binaries->all, binary);
    if (*build_id)
        g_hash_table_insert(binaries->by_key, g_strdup(build_id), binary);
}

static struct binary *open_new(struct binaries *binaries, u32 pid, struct mapping *mapping,
                               GPtrArray *notes)
{
    struct object *object = find_file(pid, mapping, notes);
    if (!object)
        return nullptr;
    /* /proc gives no build ids, so the same file may be known under another key. */
    struct binary *same = g_hash_table_lookup(binaries->by_key, object_build_id(object));
    if (same && object_is_intact(same->sources.file.object)) {
        object_free(object);
        g_hash_table_insert(binaries->by_key, key_of(mapping), same);
        return same;
    }
    if (pid)
        copy_if_volatile(binaries, object, mapping->path);
    int root = procfs_open_root(pid);
    struct binary *binary =
        binary_new(object, &(struct debug_search){binaries->options, mapping->path,
                                                  .root = root < 0 ? AT_FDCWD : root});
    if (binary) {
        move_notes(binary->notes, notes);
        add(binaries, binary);
        g_hash_table_insert(binaries->by_key, key_of(mapping), binary);
    }
    return binary;
}

struct binary *binaries_open_own(struct binaries *binaries, const void *address)
{
    Dl_info library;
    g_autofree char *path =
        dladdr(address, &library) ? realpath(library.dli_fname, nullptr) : nullptr;
    owned(object) object = path ? object_open_path(path) : nullptr;
    struct debug_search search = {binaries->options, path, .root = AT_FDCWD};
    struct binary *binary = object && *object_build_id(object)
                                ? binary_new(g_steal_pointer(&object), &search)
                                : nullptr;
    if (binary)
        add(binaries, binary);
    return binary;
}

void binaries_open(struct binaries *binaries, u32 pid, struct mapping *mapping, GPtrArray *notes)
{
    /* JIT compilers map their code twice through a memfd, once to write it and once to run it. */
    bool is_memory =
        mapping->is_anonymous || (!mapping->build_id && g_str_has_prefix(mapping->path, "/memfd:"));
    mapping->state = is_memory ? MAPPING_GENERATED : MAPPING_UNREADABLE;
    struct binary *binary = find_known(binaries, mapping);
    if (!binary && !mapping->is_anonymous)
        binary = open_new(binaries, pid, mapping, notes);
    if (binary) /* unless it is one of the file's code segments, it is data that was made to run */
        mapping->state = MAPPING_GENERATED;
    attach(mapping, binary);
    if (mapping->state == MAPPING_GENERATED &&
        (mapping->trampolines = trampolines_find(pid, mapping->span)))
        g_ptr_array_add(binaries->trampolines, mapping->trampolines);
}

static int compare_by_last_mapped(const void *left, const void *right)
{
    u64 a = (*(struct binary *const *)left)->last_mapped,
        b = (*(struct binary *const *)right)->last_mapped;
    return (a < b) - (a > b);
}

static gboolean is_among(void *, void *binary, void *set)
{
    return g_hash_table_contains(set, binary);
}

static void take_idle(struct binaries *binaries, GHashTable *mapped, GPtrArray *taken)
{
    g_autoptr(GHashTable) unwanted = g_hash_table_new(nullptr, nullptr);
    u64 now = clock_now();
    g_ptr_array_sort(binaries->all, compare_by_last_mapped);
    for (guint i = 0, idle = 0; i < binaries->all->len;) {
        struct binary *binary = binaries->all->pdata[i];
        if (g_hash_table_contains(mapped, binary)) {
            binary->last_mapped = now;
        } else if (++idle > IDLE_BINARIES_MAX || now - binary->last_mapped > IDLE_TIME_MAX) {
            binaries->copied -= object_size_of_copy(binary->sources.file.object);
            g_hash_table_add(unwanted, binary);
            g_ptr_array_add(taken, g_ptr_array_steal_index(binaries->all, i));
            continue;
        }
        i++;
    }
    g_hash_table_foreach_remove(binaries->by_key, is_among, unwanted);
}

struct census {
    const struct binaries *binaries;
    GHashTable *mapped; /* binaries and trampolines */
};

/* An unopened mapping counts too, since its file may be gone by the time that it is needed. */
static void note_mapped(void *context, const struct mapping *mapping)
{
    const struct census *census = context;
    g_autofree char *key = mapping->state == MAPPING_UNOPENED ? key_of(mapping) : nullptr;
    g_hash_table_add(census->mapped, key ? g_hash_table_lookup(census->binaries->by_key, key)
                                     : mapping->binary ? (void *)mapping->binary
                                                       : mapping->trampolines);
}

GPtrArray *binaries_take_unused(struct binaries *binaries, const struct processes *processes)
{
    GPtrArray *taken = g_ptr_array_new();
    if (clock_now() < binaries->next_sweep)
        return taken;
    binaries->next_sweep = clock_now() + SWEEP_INTERVAL;
    g_autoptr(GHashTable) mapped = g_hash_table_new(nullptr, nullptr);
    processes_each_mapping(processes, note_mapped, &(struct census){binaries, mapped});
    for (guint i = binaries->trampolines->len; i-- > 0;)
        if (!g_hash_table_contains(mapped, binaries->trampolines->pdata[i]))
            g_ptr_array_remove_index_fast(binaries->trampolines, i);
    take_idle(binaries, mapped, taken);
    return taken;
}

void binaries_forget_ids(struct binaries *binaries)
{
    for (guint i = 0; i < binaries->all->len; i++) {
        struct binary *binary = binaries->all->pdata[i];
        binary->module = 0;
        code_forget_sites(binary->code);
    }
}
