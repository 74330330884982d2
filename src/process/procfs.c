#include "process/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "object/paths.h"

/* In a new PID namespace, /proc can still be the outer one's, where ids mean other processes. */
static bool is_own_namespace(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self && g_ascii_strtoll(self, NULL, 10) == getpid();
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static bool parse_mapping(char *line, struct mapping *mapping)
{
    mapping->span.start = strtoull(line, &line, 16);
    mapping->span.end = strtoull(line + 1, &line, 16);
    if (strlen(line) < sizeof " rwxp" || line[3] != 'x')
        return false;
    mapping->offset = strtoull(line + strlen(" rwxp"), &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    mapping->device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
    mapping->inode = strtoull(line, &line, 10);
    mapping_set_name(mapping, g_strstrip(line));
    return true;
}

GArray *procfs_read_mappings(u32 pid)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid);
    g_autoptr(FILE) file = is_own_namespace() ? fopen(path, "re") : NULL;
    char *line = NULL;
    size_t capacity = 0;
    u64 now = clock_now();
    while (file && getline(&line, &capacity, file) > 0) {
        struct mapping mapping = {.time = now};
        if (parse_mapping(line, &mapping))
            g_array_append_val(mappings, mapping);
    }
    free(line);
    return mappings;
}

static bool is_same_place(int directory, const char *path)
{
    struct statx one, other;
    return statx(directory, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &one) == 0 &&
           statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &other) == 0 &&
           one.stx_mnt_id == other.stx_mnt_id && one.stx_ino == other.stx_ino;
}

int procfs_open_root(u32 pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/root", pid);
    auto_close int root = is_own_namespace() ? path_open_directory(AT_FDCWD, link) : -1;
    return root < 0 || is_same_place(root, "/") ? -1 : fd_steal(&root);
}

int procfs_open_mapped(u32 pid, const struct mapping *mapping, unsigned way)
{
    if (way == 0) {
        g_autofree char *link = g_strdup_printf("/proc/%u/map_files/%llx-%llx", pid,
                                                mapping->span.start, mapping->span.end);
        return path_open_regular(AT_FDCWD, link);
    }
    auto_close int root = way == 1 ? procfs_open_root(pid) : AT_FDCWD;
    return path_open_regular(root, mapping->path);
}

size_t process_read_memory(u32 pid, u64 address, void *buffer, size_t size)
{
    ssize_t got = process_vm_readv((pid_t)pid, &(struct iovec){buffer, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return (size_t)MAX(got, 0);
}

struct process_identity procfs_identity(u32 pid)
{
    struct process_identity identity = {pid, geteuid()};
    g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
    g_autoptr(FILE) file = is_own_namespace() ? fopen(path, "re") : NULL;
    /* Each line ends in the number that is wanted: the innermost id, and the user for files. */
    for (char line[512]; file && fgets(line, sizeof line, file);) {
        const char *last = strrchr(line, '\t');
        if (last && g_str_has_prefix(line, "NStgid:"))
            identity.own_pid = (u32)strtoul(last, NULL, 10);
        else if (last && g_str_has_prefix(line, "Uid:"))
            identity.owner = (u32)strtoul(last, NULL, 10);
    }
    return identity;
}

s64 procfs_sysctl(const char *name, s64 fallback)
{
    g_autofree char *path = g_strconcat("/proc/sys/", name, NULL), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10)
                                                        : fallback;
}
