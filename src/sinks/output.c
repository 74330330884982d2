#include "sinks/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>

struct output {
    enum output_kind kind;
    char *path;      /* nullptr for stdout */
    char *temporary; /* nullptr if it is written in place, or has been committed */
    int fd;
    FILE *stream;
    char *buffer;
};

static bool read_sudo_id(const char *variable, guint64 *id)
{
    const char *text = g_getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, id, nullptr);
}

/* It is no failure if the file system has no owners to change. */
static bool give_to_invoking_user(int fd)
{
    guint64 uid = 0, gid = 0;
    return geteuid() == 0 && read_sudo_id("SUDO_UID", &uid) && read_sudo_id("SUDO_GID", &gid) &&
           fchown(fd, (uid_t)uid, (gid_t)gid) == 0;
}

static bool is_written_in_place(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int open_file(struct output *output)
{
    int mode = output->kind == OUTPUT_RECORDING ? 0600 : 0666,
        flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
    int fd = -1;
    if (is_written_in_place(output->path)) {
        fd = open(output->path, flags);
        if (fd >= 0 || errno != ENOENT)
            return fd;
        fd = open(output->path, flags | O_CREAT, mode); /* a link to a file that is yet to be */
        if (fd >= 0)
            give_to_invoking_user(fd);
    } else {
        g_autofree char *directory = g_path_get_dirname(output->path);
        g_autofree char *temporary = g_build_filename(directory, ".wick-XXXXXX", nullptr);
        fd = g_mkstemp_full(temporary, flags, mode);
        if (fd >= 0) {
            output->temporary = g_steal_pointer(&temporary);
            give_to_invoking_user(fd);
        }
    }
    return fd;
}

struct output *output_open(const char *path, enum output_kind kind, GError **error)
{
    owned(output) output = g_new0(struct output, 1);
    output->kind = kind;
    output->path = g_str_equal(path, "-") ? nullptr : g_strdup(path);
    output->fd = output->path ? open_file(output) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output->fd >= 0)
        return g_steal_pointer(&output);
    fail_errno(error, "cannot write %s", output_name(output));
    return nullptr;
}

void output_free(struct output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    fd_clear(&output->fd);
    g_clear_pointer(&output->stream, fclose);
    g_free(output->buffer);
    g_free(output->temporary);
    g_free(output->path);
    g_free(output);
}

bool output_check(const char *path, GError **error)
{
    /* Opening a FIFO would show at its other end. */
    if (output_may_be_stdout(path) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    owned(output) output = output_open(path, OUTPUT_VIEW, error);
    return output;
}

bool output_may_be_stdout(const char *path)
{
    return g_str_equal(path, "-") || is_written_in_place(path);
}

const char *output_name(const struct output *output)
{
    return output->path ? output->path : "stdout";
}

/* Through a link, a regular file is written in place too. */
static bool empty_if_linked(struct output *output, GError **error)
{
    struct stat status;
    bool is_linked = output->path && !output->temporary && fstat(output->fd, &status) == 0 &&
                     S_ISREG(status.st_mode);
    return !is_linked || ftruncate(output->fd, 0) == 0 ||
           fail_errno(error, "cannot write %s", output->path);
}

static bool commit(struct output *output, GError **error)
{
    if (!output->temporary)
        return true;
    g_autofree char *old = g_strconcat(output->path, ".old", nullptr);
    if (output->kind == OUTPUT_RECORDING && rename(output->path, old) != 0 && errno != ENOENT)
        return fail_errno(error, "cannot keep the earlier recording as %s", old);
    if (rename(output->temporary, output->path) != 0)
        return fail_errno(error, "cannot write %s", output->path);
    g_clear_pointer(&output->temporary, g_free);
    return true;
}

int output_begin(struct output *output, GError **error)
{
    return empty_if_linked(output, error) && commit(output, error) ? output->fd : -1;
}

struct output *output_open_view(const char *path, GError **error)
{
    enum {
        BUFFER_SIZE = 1 << 16
    };
    owned(output) output = output_open(path, OUTPUT_VIEW, error);
    if (!output || !empty_if_linked(output, error))
        return nullptr;
    output->stream = fdopen(output->fd, "w");
    if (!output->stream) {
        fail_errno(error, "cannot write %s", output_name(output));
        return nullptr;
    }
    output->fd = -1;
    output->buffer = g_malloc(BUFFER_SIZE);
    setvbuf(output->stream, output->buffer, _IOFBF, BUFFER_SIZE);
    __fsetlocking(output->stream, FSETLOCKING_BYCALLER);
    return g_steal_pointer(&output);
}

FILE *output_stream(const struct output *output)
{
    return output->stream;
}

bool output_finish(struct output *output, GError **error)
{
    bool has_failed = ferror(output->stream);
    if (fclose(g_steal_pointer(&output->stream)) != 0 || has_failed)
        return fail_errno(error, "cannot write %s", output_name(output));
    return commit(output, error);
}
