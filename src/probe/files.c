#include "probe/files.h"

#include <fcntl.h>
#include <stdlib.h>

#include "object/paths.h"
#include "process/procfs.h"

#define LOADER "/lib64/ld-linux-x86-64.so.2"

static bool add_path(struct plan *plan, const char *path, bool is_program, bool *is_code,
                     GError **error)
{
    g_autofree char *real = realpath(path, nullptr);
    int fd = real ? path_open_regular(AT_FDCWD, real) : -1;
    *is_code = fd >= 0 && plan_add_file(plan, fd, real, is_program, error);
    return !*error;
}

bool files_add_path(struct plan *plan, const char *path, bool is_program, GError **error)
{
    bool is_code = false;
    return add_path(plan, path, is_program, &is_code, error) &&
           (is_code || fail(error, "%s is not an x86-64 ELF file that can be read", path));
}

/*
 * The loader lists a library as "NAME => PATH (ADDRESS)" or as "PATH (ADDRESS)", and runs no code.
 */
bool files_add_command(struct plan *plan, const char *command, GError **error)
{
    g_autofree char *path = g_find_program_in_path(command), *listing = nullptr;
    bool is_code = false;
    if (!path || !add_path(plan, path, true, &is_code, error) || !is_code)
        return !*error;
    const struct traced_file *program = plan->files->pdata[0];
    if (!object_segment(program->binary->sources.file.object, PT_INTERP) ||
        !g_spawn_sync(
            nullptr,
            (char *[]){LOADER, "--list", (char *)program->binary->sources.file.path, nullptr},
            nullptr, G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, nullptr, nullptr,
            &listing, nullptr, nullptr, nullptr))
        return true;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *start = strchr(*line, '/'), *end = g_strrstr(*line, " (0x");
        if (!start || end < start)
            continue;
        *end = '\0';
        if (!add_path(plan, start, false, &is_code, error))
            return false;
    }
    return true;
}

bool files_add_named(struct plan *plan, const GArray *descriptions, GError **error)
{
    for (guint i = 0; i < descriptions->len; i++) {
        const char *module = g_array_index(descriptions, struct description, i).module;
        if (module && strchr(module, '/') && !add_path(plan, module, false, &(bool){}, error))
            return false;
    }
    return true;
}

GArray *files_add_process(struct plan *plan, u32 pid, GError **error)
{
    GArray *found = g_array_new(false, false, sizeof(struct mapped_file));
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid),
                    *program = g_file_read_link(link, nullptr);
    g_autoptr(GArray) mappings = procfs_read_mappings(pid);
    for (guint i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        int fd = mapping->is_anonymous || *mapping->path != '/'
                     ? -1
                     : procfs_open_same_inode(pid, mapping);
        bool is_program = program && g_str_has_prefix(program, mapping->path);
        struct mapped_file mapped = {
            fd < 0 ? nullptr
                   : plan_add_file(plan, fd, mapping->path, is_program, *error ? nullptr : error)};
        if (mapped.file &&
            mapping_find_bias(mapping, mapped.file->binary->sources.file.object, &mapped.bias))
            g_array_append_val(found, mapped);
    }
    return found;
}

/* A slot that is still to be bound leads to a stub, at which no function starts. */
static void resolve_from(struct plan *plan, u32 pid, const struct mapped_file *owner,
                         struct ifunc *ifunc, const struct mapped_file *user)
{
    const GArray *imports = plt_imports(catalog_plt(plan_catalog(user->file)));
    for (guint i = 0; !ifunc->is_resolved && i < imports->len; i++) {
        const struct import *import = &g_array_index(imports, struct import, i);
        bool is_it = import->symbol
                         ? g_str_equal(import->symbol, ifunc->request.name)
                         : user->file == owner->file && import->resolver == ifunc->request.address;
        u64 address = 0;
        if (is_it &&
            process_read_memory(pid, import->slot + user->bias, &address, sizeof address) ==
                sizeof address &&
            (address -= owner->bias) &&
            catalog_at(plan_catalog(owner->file), address).span.start == address &&
            address != ifunc->request.address)
            plan_resolve(plan, ifunc, address);
    }
}

void files_resolve_from_imports(struct plan *plan, u32 pid, const GArray *mapped)
{
    const struct mapped_file *first = (const struct mapped_file *)mapped->data,
                             *end = first + mapped->len;
    for (const struct mapped_file *owner = first; owner < end; owner++)
        for (guint i = 0; i < owner->file->ifuncs->len; i++)
            for (const struct mapped_file *user = first; user < end; user++)
                resolve_from(plan, pid, owner, owner->file->ifuncs->pdata[i], user);
}
