/*
 * The places are those that gdb looks in. Wherever a file is found, it has to prove that it fits.
 */
#include "object/debugfile.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>

#include "object/notes.h"
#include "object/paths.h"
#include "object/sections.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

struct candidates {
    const struct debug_search *search;
    GPtrArray *paths;
    guint next; /* each path is tried in the process's root and then in wick's */
};

static struct candidates candidates_new(const struct debug_search *search)
{
    return (struct candidates){search, g_ptr_array_new_with_free_func(g_free), 0};
}

static void candidates_clear(struct candidates *candidates)
{
    g_ptr_array_unref(candidates->paths);
}

#define auto_candidates __attribute__((cleanup(candidates_clear))) struct candidates

static void add(struct candidates *candidates, const char *directory, const char *name)
{
    if (directory && name)
        g_ptr_array_add(candidates->paths, g_path_is_absolute(name)
                                               ? g_strdup(name)
                                               : g_build_filename(directory, name, nullptr));
}

static void add_in_debug_directories(struct candidates *candidates, const char *name)
{
    name += strspn(name, "/");
    for (char **directory = candidates->search->options->directories; directory && *directory;
         directory++)
        add(candidates, *directory, name);
    add(candidates, SYSTEM_DIRECTORY, name);
}

static void add_by_build_id(struct candidates *candidates, const char *id)
{
    GHashTable *fetched = candidates->search->options->fetched;
    if (strlen(id) <= 2)
        return;
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", id, id + 2);
    add_in_debug_directories(candidates, name);
    add(candidates, ".", fetched ? g_hash_table_lookup(fetched, id) : nullptr);
}

static bool open_next(struct candidates *candidates, struct debug_file *file)
{
    debug_file_clear(file);
    while (!file->object && candidates->next < 2 * candidates->paths->len) {
        const char *path = candidates->paths->pdata[candidates->next / 2];
        bool is_in_own_root = candidates->next++ % 2;
        int root = candidates->search->root;
        if (is_in_own_root || root != AT_FDCWD)
            file->object = object_open(path_open_regular(is_in_own_root ? AT_FDCWD : root, path));
        file->path = file->object ? g_strdup(path) : nullptr;
    }
    return file->object;
}

void debug_file_clear(struct debug_file *file)
{
    g_clear_pointer(&file->object, object_free);
    g_clear_pointer(&file->path, g_free);
}

bool object_has_dwarf(const struct object *object)
{
    g_autoptr(Elf) elf = object_begin_elf(object);
    return section_by_name(elf, ".debug_info").handle ||
           section_by_name(elf, ".zdebug_info").handle;
}

bool object_has_symbols(const struct object *object)
{
    g_autoptr(Elf) elf = object_begin_elf(object);
    return section_by_type(elf, SHT_SYMTAB).handle;
}

static struct cursor read_link(Elf *elf, const char *name)
{
    struct section section = section_by_name(elf, name);
    return cursor_over(section_bytes(&section));
}

static u32 checksum_of(const struct object *object)
{
    u8 piece[1 << 16];
    u32 checksum = 0;
    for (u64 at = 0, size; (size = object_read_file(object, at, piece, sizeof piece)); at += size)
        checksum = libdeflate_crc32(checksum, piece, size);
    return checksum;
}

/* Returns the checksum that the link states. */
static u32 add_by_link(struct candidates *candidates)
{
    const struct debug_search *search = candidates->search;
    g_autoptr(Elf) elf = object_begin_elf(search->object);
    struct cursor link = read_link(elf, ".gnu_debuglink");
    const char *name = cursor_string(&link);
    cursor_bytes(&link, -cursor_offset(&link) % 4);
    if (link.broken || !*name)
        return 0;

    g_autofree char *directory = g_path_get_dirname(search->path);
    g_autofree char *hidden = g_build_filename(directory, ".debug", nullptr);
    g_autofree char *mirrored = g_build_filename(directory, name, nullptr);
    add(candidates, directory, name);
    add(candidates, hidden, name);
    add_in_debug_directories(candidates, mirrored);
    add_in_debug_directories(candidates, name);
    return cursor_u32(&link);
}

struct debug_file debugfile_find(const struct debug_search *search, GPtrArray *notes)
{
    auto_candidates candidates = candidates_new(search);
    add_by_build_id(&candidates, search->build_id);
    u32 checksum = add_by_link(&candidates);
    /* A folder that the user names may simply hold the file as it was before it was stripped. */
    g_autofree char *name = g_path_get_basename(search->path),
                    *suffixed = g_strconcat(name, ".debug", nullptr);
    if (*search->build_id) {
        add_in_debug_directories(&candidates, suffixed);
        add_in_debug_directories(&candidates, name);
    }

    g_autofree char *note = nullptr;
    struct debug_file file = {};
    while (open_next(&candidates, &file)) {
        if (!object_has_dwarf(file.object) && !object_has_symbols(file.object))
            continue;
        if (*search->build_id ? g_str_equal(object_build_id(file.object), search->build_id)
                              : checksum_of(file.object) == checksum)
            return file;
        if (!note)
            note = g_strdup_printf("%s was not used for %s: its %s does not match", file.path, name,
                                   *search->build_id ? "build id" : "checksum");
    }
    if (note)
        g_ptr_array_add(notes, g_steal_pointer(&note));
    return file;
}

struct object *debugfile_unpack_mini(const struct object *object)
{
    enum {
        UNPACKED_MAX = 256 << 20
    };
    g_autoptr(Elf) elf = object_begin_elf(object);
    struct cursor packed = read_link(elf, ".gnu_debugdata");
    g_autofree u8 *image = cursor_left(&packed) ? g_try_malloc(UNPACKED_MAX) : nullptr;
    uint64_t memory_limit = UNPACKED_MAX;
    size_t used = 0, size = 0;
    if (!image ||
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.at, &used, cursor_left(&packed),
                                  image, &size, UNPACKED_MAX) != LZMA_OK)
        return nullptr;
    return object_open_image((struct bytes){image, size});
}

char *debugfile_shared_id(const struct object *file)
{
    g_autoptr(Elf) elf = object_begin_elf(file);
    struct cursor link = read_link(elf, ".gnu_debugaltlink");
    cursor_string(&link);
    return cursor_left(&link) ? build_id_format(cursor_bytes(&link, cursor_left(&link))) : nullptr;
}

struct object *debugfile_find_shared(const struct debug_search *search,
                                     const struct debug_file *file)
{
    g_autofree char *id = debugfile_shared_id(file->object);
    if (!id)
        return nullptr;
    g_autoptr(Elf) elf = object_begin_elf(file->object);
    struct cursor link = read_link(elf, ".gnu_debugaltlink");
    const char *name = cursor_string(&link);
    /*
     * The build-id path of a debug file is often a link, and the name counts from where that leads.
     */
    g_autofree char *resolved = realpath(file->path, nullptr);
    g_autofree char *directory = g_path_get_dirname(resolved ? resolved : file->path);
    g_autofree char *base = g_path_get_basename(name);

    auto_candidates candidates = candidates_new(search);
    add(&candidates, directory, name);
    add_by_build_id(&candidates, id);
    add_in_debug_directories(&candidates, g_str_has_prefix(name, SYSTEM_DIRECTORY)
                                              ? name + strlen(SYSTEM_DIRECTORY)
                                              : base);
    add(&candidates, directory, base);
    struct debug_file shared = {};
    while (open_next(&candidates, &shared) && !g_str_equal(object_build_id(shared.object), id))
        continue;
    g_free(shared.path);
    return shared.object;
}

bool debugfile_find_split(const struct debug_search *search, const char *directory,
                          const char *name, bool (*accept)(struct object *object, void *context),
                          void *context)
{
    g_autofree char *beside = g_path_get_dirname(search->path), *base = g_path_get_basename(name);
    auto_candidates candidates = candidates_new(search);
    add(&candidates, directory, name);
    add(&candidates, beside, name);
    add(&candidates, beside, base);
    add_in_debug_directories(&candidates, name);
    add_in_debug_directories(&candidates, base);

    struct debug_file file = {};
    bool is_found = false;
    while (!is_found && open_next(&candidates, &file))
        is_found = accept(g_steal_pointer(&file.object), context);
    debug_file_clear(&file);
    return is_found;
}
