#include "process/procfs.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/scope.h"
#include "process/mapping.h"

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

s64 procfs_sysctl(const char *name, s64 fallback)
{
    g_autofree char *path = g_strconcat("/proc/sys/", name, NULL), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10)
                                                        : fallback;
}
