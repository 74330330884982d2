#include "process/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "object/paths.h"
#include "process/tasks.h"

#define MAP_FILE "/proc/%u/map_files/%llx-%llx"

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

static void read_mappings(u32 tid, GArray *mappings)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", tid);
    g_autoptr(FILE) file = fopen(path, "re");
    char *line = nullptr;
    size_t capacity = 0;
    u64 now = clock_now();
    while (file && getline(&line, &capacity, file) > 0) {
        struct mapping mapping = {.time = now};
        if (parse_mapping(line, &mapping))
            g_array_append_val(mappings, mapping);
    }
    free(line);
}

GArray *procfs_read_mappings(u32 pid)
{
    GArray *mappings = mappings_new();
    if (!procfs_is_own())
        return mappings;
    read_mappings(pid, mappings);
    /* A main thread that has left before the others has none. */
    g_autoptr(GArray) threads = mappings->len ? nullptr : tasks_list_threads(pid);
    if (threads && threads->len > 1)
        read_mappings(g_array_index(threads, u32, 1), mappings);
    return mappings;
}

bool procfs_still_maps(u32 pid, const struct mapping *mapping)
{
    char link[64], target[PATH_MAX];
    g_snprintf(link, sizeof link, MAP_FILE, pid, mapping->span.start, mapping->span.end);
    ssize_t length = readlink(link, target, sizeof target - 1);
    target[MAX(length, 0)] = '\0';
    struct mapping now = {};
    mapping_set_name(&now, target);
    bool is_same = g_str_equal(now.path, mapping->path) && now.is_deleted == mapping->is_deleted;
    mapping_clear(&now);
    return is_same;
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
    auto_close int root = procfs_is_own() ? path_open_directory(AT_FDCWD, link) : -1;
    return root < 0 || is_same_place(root, "/") ? -1 : fd_steal(&root);
}

int procfs_open_mapped(u32 pid, const struct mapping *mapping, unsigned way)
{
    if (way == 0) {
        g_autofree char *link =
            g_strdup_printf(MAP_FILE, pid, mapping->span.start, mapping->span.end);
        return path_open_regular(AT_FDCWD, link);
    }
    if (way == PROCFS_WAYS_TO_FILE - 1) { /* unlike the first way, this takes no privilege */
        g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
        g_autofree char *target = g_file_read_link(link, nullptr);
        return target && g_str_has_prefix(target, mapping->path) ? path_open_regular(AT_FDCWD, link)
                                                                 : -1;
    }
    auto_close int root = way == 1 ? procfs_open_root(pid) : AT_FDCWD;
    return path_open_regular(root, mapping->path);
}

int procfs_open_same_inode(u32 pid, const struct mapping *mapping)
{
    for (unsigned way = 0; way < PROCFS_WAYS_TO_FILE; way++) {
        auto_close int fd = procfs_open_mapped(pid, mapping, way);
        struct stat status;
        /* A file system such as overlayfs may show another number than the mapping's. */
        bool is_sure = way == 0 && procfs_still_maps(pid, mapping);
        if (fd >= 0 && fstat(fd, &status) == 0 && (is_sure || status.st_ino == mapping->inode))
            return fd_steal(&fd);
    }
    return -1;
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
    g_autoptr(FILE) file = procfs_is_own() ? fopen(path, "re") : nullptr;
    /* Each line ends in the number that is wanted: the innermost id, and the user for files. */
    for (char line[512]; file && fgets(line, sizeof line, file);) {
        const char *last = strrchr(line, '\t');
        if (last && g_str_has_prefix(line, "NStgid:"))
            identity.own_pid = (u32)strtoul(last, nullptr, 10);
        else if (last && g_str_has_prefix(line, "Uid:"))
            identity.owner = (u32)strtoul(last, nullptr, 10);
    }
    return identity;
}

s64 procfs_sysctl(const char *name, s64 fallback)
{
    g_autofree char *path = g_strconcat("/proc/sys/", name, nullptr), *text = nullptr;
    return g_file_get_contents(path, &text, nullptr, nullptr) ? g_ascii_strtoll(text, nullptr, 10)
                                                              : fallback;
}
