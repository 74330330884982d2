/* Anyone can put a file in /tmp, so one counts only if it is the process's owner's or root's. */
#include "process/jit_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/naming.h"
#include "object/paths.h"
#include "process/procfs.h"
#include "symbols/jit_formats.h"

enum {
    PIECE = 1 << 20,
    RECORD_MAX = 256 << 20,
};

constexpr u64 FILE_MAX = 4ULL << 30;

struct tail {
    int fd;
    char *path;
    bool is_refused;
    u64 offset, read_at;
    u64 fingerprint;  /* of the bytes just before `offset` */
    bool is_stale;    /* all that it holds is from before the process */
    GByteArray *rest; /* the start of a record */
    struct jit_symbols *symbols;
};

struct jit_files {
    struct process_identity identity;
    u64 start_time;
    int tmp; /* the process's /tmp, which may be unmounted when it ends */
    struct tail map, dump;
    /* For a forked child, the map of the program's first process, as of the fork. */
    struct tail inherited;
    u64 origin_start_time;
    struct jitdump dump_state;
};

static struct tail tail_new(bool may_come_late)
{
    return (struct tail){
        .fd = -1, .rest = g_byte_array_new(), .symbols = jit_symbols_new(may_come_late)};
}

static void tail_clear(struct tail *tail)
{
    fd_clear(&tail->fd);
    g_free(tail->path);
    g_byte_array_unref(tail->rest);
    jit_symbols_free(tail->symbols);
}

static struct process_identity identify(const struct process *process, u32 pid)
{
    return process->is_past ? (struct process_identity){pid, geteuid()} : procfs_identity(pid);
}

struct jit_files *jit_files_new(const struct process *process)
{
    auto_close int root = procfs_open_root(process_live_pid(process));
    struct jit_files *files = g_new(struct jit_files, 1);
    *files = (struct jit_files){identify(process, process->pid),
                                process->start_time,
                                path_open_directory(root < 0 ? AT_FDCWD : root, "/tmp"),
                                tail_new(true),
                                tail_new(false),
                                tail_new(true),
                                process->origin_start_time};
    if (process->origin_pid != process->pid)
        files->inherited.path =
            g_strdup_printf("/tmp/perf-%u.map", identify(process, process->origin_pid).own_pid);
    files->map.path = g_strdup_printf("/tmp/perf-%u.map", files->identity.own_pid);
    return files;
}

void jit_files_free(struct jit_files *files)
{
    tail_clear(&files->map);
    tail_clear(&files->dump);
    tail_clear(&files->inherited);
    fd_clear(&files->tmp);
    g_free(files);
}

static void refuse(struct tail *tail, const char *reason, GPtrArray *notes)
{
    g_ptr_array_add(notes, g_strdup_printf("%s was refused: %s", tail->path, reason));
    tail->is_refused = true;
    fd_clear(&tail->fd);
}

/* A file's times are coarse, and lag by up to this much. */
static u64 file_time_slack(void)
{
    struct timespec tick;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return 2 * nanoseconds_of(tick);
}

static u64 last_written(const struct stat *status)
{
    u64 time = nanoseconds_of(status->st_mtim), epoch = clock_read(CLOCK_REALTIME) - clock_now();
    return time - MIN(time, epoch);
}

static void check_owner(const struct jit_files *files, struct tail *tail, GPtrArray *notes)
{
    struct stat status;
    if (tail->fd < 0 || (fstat(tail->fd, &status) == 0 &&
                         (status.st_uid == 0 || status.st_uid == files->identity.owner)))
        return;
    refuse(tail, "its owner is neither the process's user nor root", notes);
}

static bool is_jitdump(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && g_str_has_prefix(slash, "/jit-") && g_str_has_suffix(slash, ".dump");
}

void jit_files_notice_mappings(struct jit_files *files, const struct process *process,
                               GPtrArray *notes)
{
    for (guint i = 0; !files->dump.path && i < process->mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(process->mappings, struct mapping, i);
        if (!is_jitdump(mapping->path))
            continue;
        files->dump.path = g_strdup(mapping->path);
        files->dump.fd = procfs_open_same_inode(process_live_pid(process), mapping);
        check_owner(files, &files->dump, notes);
    }
}

static u64 fingerprint_before(int fd, u64 offset)
{
    u8 bytes[256];
    u64 size = MIN(offset, sizeof bytes);
    ssize_t got = pread(fd, bytes, size, (off_t)(offset - size));
    return size ? XXH3_64bits(bytes, (size_t)MAX(got, 0)) : 0;
}

static bool is_replaced(const struct jit_files *files, const struct tail *map)
{
    struct stat held, named;
    return fstat(map->fd, &held) == 0 &&
           fstatat(files->tmp, file_name(map->path), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(named.st_mode) && held.st_ino != named.st_ino;
}

/* What an earlier process with the same id left in the map is passed over. */
static void open_map(struct jit_files *files, struct tail *map, u64 start_time, GPtrArray *notes)
{
    if (map->is_refused || (map->fd >= 0 && !is_replaced(files, map)))
        return;
    fd_clear(&map->fd);
    map->fd = path_open_regular(files->tmp, file_name(map->path));
    check_owner(files, map, notes);
    struct stat status;
    map->is_stale = map->fd >= 0 && fstat(map->fd, &status) == 0 &&
                    last_written(&status) + file_time_slack() < start_time;
    map->offset = map->is_stale ? (u64)status.st_size : 0;
    map->fingerprint = fingerprint_before(map->fd, map->offset);
    map->rest->len = 0;
}

static void parse(struct jit_files *files, struct tail *tail, struct span written, u64 last)
{
    struct bytes bytes = {tail->rest->data, tail->rest->len};
    size_t used = tail != &files->dump
                      ? perf_map_parse(tail->symbols, bytes, written, last)
                      : jitdump_parse(&files->dump_state, tail->symbols, bytes, written);
    g_byte_array_remove_range(tail->rest, 0, (guint)used);
    tail->is_stale = false;
}

static void read_tail(struct jit_files *files, struct tail *tail, GPtrArray *notes)
{
    struct stat status;
    u64 before = clock_now();
    if (tail->fd < 0 || fstat(tail->fd, &status) != 0) {
        tail->read_at = before;
        return;
    }
    u64 size = (u64)status.st_size, now = clock_now();
    if (fingerprint_before(tail->fd, tail->offset) !=
        tail->fingerprint) { /* it is being written afresh */
        tail->fingerprint = tail->offset = tail->rest->len = 0;
        files->dump_state.has_header &= tail != &files->dump;
    }
    u64 last = CLAMP(last_written(&status), tail->read_at, now);
    struct span written = {tail->read_at, MIN(last + file_time_slack(), now)};
    tail->read_at = before;

    while (tail->offset < size && size <= FILE_MAX && tail->rest->len <= RECORD_MAX) {
        guint kept = tail->rest->len, wanted = (guint)MIN(size - tail->offset, PIECE);
        ssize_t got = pread(tail->fd, g_byte_array_set_size(tail->rest, kept + wanted)->data + kept,
                            wanted, (off_t)tail->offset);
        g_byte_array_set_size(tail->rest, kept + (guint)MAX(got, 0));
        if (got <= 0)
            return;
        tail->offset += (u64)got;
        tail->fingerprint = fingerprint_before(tail->fd, tail->offset);
        parse(files, tail, written, tail->offset == size ? last : 0);
    }
    if (tail->offset < size)
        refuse(tail, "it is over 4 GiB, or has an entry of over 256 MiB", notes);
}

void jit_files_read(struct jit_files *files, bool is_last_time, GPtrArray *notes)
{
    if (files->inherited.path && !files->inherited.read_at) {
        open_map(files, &files->inherited, files->origin_start_time, notes);
        read_tail(files, &files->inherited, notes);
    }
    open_map(files, &files->map, files->start_time, notes);
    read_tail(files, &files->map, notes);
    if (is_last_time && files->map.is_stale)
        refuse(&files->map, "it is older than the process", notes);
    read_tail(files, &files->dump, notes);
    if (is_last_time && files->map.rest->len) { /* a last line without a newline */
        g_byte_array_append(files->map.rest, (const u8 *)"\n", 1);
        parse(files, &files->map, (struct span){0, files->map.read_at}, 0);
    }
}

bool jit_files_need_watching(const struct jit_files *files)
{
    return files->map.fd >= 0 && files->dump.fd < 0;
}

struct jit_match jit_files_find(const struct jit_files *files, u64 address, struct span when,
                                const struct jit_line **line)
{
    struct jit_match match = jit_symbols_find(files->dump.symbols, address, when);
    *line = match.symbol ? jit_symbols_line(files->dump.symbols, match.symbol, address) : nullptr;
    if (!match.symbol && !match.is_ambiguous)
        match = jit_symbols_find(files->map.symbols, address, when);
    if (!match.symbol && !match.is_ambiguous)
        match = jit_symbols_find(files->inherited.symbols, address,
                                 (struct span){files->start_time, files->start_time});
    return match;
}
