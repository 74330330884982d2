#include "object/paths.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scope.h"

static int locate(int root, const char *path, int flags)
{
    if (root == AT_FDCWD)
        return open(path, O_PATH | O_CLOEXEC | flags);
    struct open_how how = {.flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
                           .resolve = RESOLVE_IN_ROOT};
    return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

int path_open_regular(int root, const char *path)
{
    auto_close int place = locate(root, path, 0);
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", place);
    /* Without O_NONBLOCK, a lease on the file would make this wait. */
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int path_open_directory(int root, const char *path)
{
    return locate(root, path, O_DIRECTORY);
}
