#include "process/tasks.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/scope.h"

bool procfs_is_own(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", nullptr);
    return self && g_ascii_strtoll(self, nullptr, 10) == getpid();
}

static GArray *list_ids(const char *path)
{
    GArray *ids = g_array_new(false, false, sizeof(u32));
    g_autoptr(GDir) folder = procfs_is_own() ? g_dir_open(path, 0, nullptr) : nullptr;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        u32 id = (u32)strtoul(name, nullptr, 10);
        if (id)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *tasks_list_processes(void)
{
    return list_ids("/proc");
}

GArray *tasks_list_threads(u32 pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
    return list_ids(path);
}

void tasks_read_ids(const char *path, GArray *ids)
{
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr))
        return;
    for (char *at = text; g_ascii_isdigit(*at); at += *at != '\0') {
        u32 id = (u32)strtoul(at, &at, 10);
        if (id) /* else it is outside wick's PID namespace */
            g_array_append_val(ids, id);
    }
}

GArray *tasks_list_children(u32 pid, u32 tid)
{
    GArray *ids = g_array_new(false, false, sizeof(u32));
    g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/children", pid, tid);
    tasks_read_ids(path, ids);
    return ids;
}

bool tasks_read_file(u32 pid, u32 tid, const char *name, char *text, size_t size)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%u/task/%u/%s", pid, tid, name);
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return length >= 0;
}

/* The file counts clock ticks since boot, time in suspension included. */
static u64 time_of_ticks(u64 ticks)
{
    u64 now = clock_now(), up = clock_read(CLOCK_BOOTTIME);
    u64 age = up - MIN(up, ticks * (SECOND / (u64)sysconf(_SC_CLK_TCK)));
    return now - MIN(now, age);
}

bool tasks_read_status(u32 pid, u32 tid, struct task_status *status)
{
    enum { /* as proc_pid_stat(5) numbers them */
        PARENT = 4,
        FLAGS = 9,
        THREAD_COUNT = 20,
        START_TIME = 22,
        START_STACK = 28,
    };
    const u64 kernel_thread = 0x200000;
    char text[1024];
    if (!tasks_read_file(pid, tid, "stat", text, sizeof text))
        return false;
    /* "ID (NAME) STATE NUMBER…", where the name may hold anything. */
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < sizeof ") S")
        return false;
    *status = (struct task_status){.state = at[2]};
    memcpy(status->name.text, name + 1, MIN((size_t)(at - name - 1), sizeof status->name.text - 1));

    u64 fields[START_STACK + 1];
    at += strlen(") S");
    for (int i = PARENT; i <= START_STACK; i++)
        fields[i] = strtoull(at, &at, 10);
    status->is_of_kernel = fields[FLAGS] & kernel_thread;
    status->parent = (u32)fields[PARENT];
    status->thread_count = (u32)fields[THREAD_COUNT];
    status->start_time = time_of_ticks(fields[START_TIME]);
    status->first_sp = fields[START_STACK];
    return true;
}

bool tasks_read_times(u32 pid, u32 tid, struct task_times *times)
{
    char text[96], *at = text;
    if (!tasks_read_file(pid, tid, "schedstat", text, sizeof text))
        return false;
    times->running = strtoull(at, &at, 10);
    times->runnable = strtoull(at, &at, 10);
    times->turns = strtoull(at, &at, 10);
    return true;
}

u64 tasks_read_field(u32 pid, const char *key, unsigned base, u64 fallback)
{
    g_autofree char *path =
        pid ? g_strdup_printf("/proc/%u/status", pid) : g_strdup("/proc/self/status");
    g_autofree char *text = nullptr;
    g_autofree char *start = g_strconcat("\n", key, nullptr);
    const char *line =
        g_file_get_contents(path, &text, nullptr, nullptr) ? strstr(text, start) : nullptr;
    return line ? g_ascii_strtoull(line + strlen(start), nullptr, base) : fallback;
}
