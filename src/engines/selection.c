#include "engines/selection.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/scope.h"
#include "engines/access.h"
#include "process/tasks.h"

void selection_clear(struct selection *selection)
{
    g_clear_pointer(&selection->pids, g_array_unref);
    g_clear_pointer(&selection->cgroup, g_free);
}

void selection_set_command(struct selection *selection, u32 pid)
{
    selection->pids = g_array_append_val(g_array_new(false, false, sizeof pid), pid);
}

bool selection_add_process(struct selection *selection, u32 pid, GError **error)
{
    if (!procfs_is_own())
        return fail(error, FOREIGN_PROC);
    struct task_status status;
    if (!tasks_read_status(pid, pid, &status))
        return access_fail_to_find(error, pid);
    u32 leader = (u32)tasks_read_field(pid, "Tgid:", 10, pid);
    if (leader != pid)
        return fail(error, "%u is a thread: its process is %u", pid, leader);
    if (task_has_ended(&status) && status.thread_count <= 1)
        return fail(error, "process %u has ended", pid);
    char byte[2];
    if (!tasks_read_file(pid, pid, "maps", byte, sizeof byte) && errno != ESRCH)
        return access_fail_to_inspect(error, pid);

    selection->kind = SELECT_PROCESSES;
    if (!selection->pids)
        selection->pids = g_array_new(false, false, sizeof(u32));
    g_array_append_val(selection->pids, pid);
    return true;
}

static long file_system_of(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && g_file_test(path, G_FILE_TEST_IS_DIR) ? system.f_type : 0;
}

static char *below_cgroup_mount(const char *path)
{
    g_autoptr(FILE) mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (g_str_equal(mount->mnt_type, "cgroup2"))
            return g_build_filename(mount->mnt_dir, path, nullptr);
    return nullptr;
}

bool selection_set_cgroup(struct selection *selection, const char *path, GError **error)
{
    long system = file_system_of(path);
    if (system == CGROUP_SUPER_MAGIC)
        return fail(error, "%s is of cgroup version 1, and wick takes only version 2", path);
    selection->kind = SELECT_CGROUP;
    selection->cgroup = system == CGROUP2_SUPER_MAGIC ? g_strdup(path) : below_cgroup_mount(path);
    if (!selection->cgroup)
        return fail(error, "there is no cgroup %s: no cgroup2 file system is mounted", path);
    return file_system_of(selection->cgroup) == CGROUP2_SUPER_MAGIC ||
           fail(error, "there is no cgroup %s", path);
}

static void list_cgroup(const char *folder, GArray *pids)
{
    g_autofree char *members = g_build_filename(folder, "cgroup.procs", nullptr);
    tasks_read_ids(members, pids);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(folder, name, nullptr);
        if (g_file_test(below, G_FILE_TEST_IS_DIR))
            list_cgroup(below, pids);
    }
}

static void list_families(const GArray *roots, GArray *pids)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
    g_autoptr(GArray) pending = g_array_copy((GArray *)roots);
    for (guint i = 0; i < pending->len; i++) {
        u32 pid = g_array_index(pending, u32, i);
        if (!g_hash_table_add(seen, GUINT_TO_POINTER(pid)))
            continue;
        g_array_append_val(pids, pid);
        g_autoptr(GArray) threads = tasks_list_threads(pid);
        for (guint j = 0; j < threads->len; j++) {
            g_autoptr(GArray) children = tasks_list_children(pid, g_array_index(threads, u32, j));
            g_array_append_vals(pending, children->data, children->len);
        }
    }
}

GArray *selection_list(const struct selection *selection)
{
    if (selection->kind == SELECT_MACHINE)
        return tasks_list_processes();
    GArray *pids = g_array_new(false, false, sizeof(u32));
    if (selection->kind == SELECT_CGROUP)
        list_cgroup(selection->cgroup, pids);
    else
        list_families(selection->pids, pids);
    return pids;
}

/*
 * The first line is "usage_usec N" for a cgroup, and "cpu USER NICE SYSTEM IDLE…" for the machine.
 */
u64 selection_cpu_time(const struct selection *selection)
{
    const char *cgroup = selection->cgroup;
    g_autofree char *path = cgroup ? g_build_filename(cgroup, "cpu.stat", nullptr) : nullptr;
    g_autoptr(FILE) file = fopen(cgroup ? path : "/proc/stat", "re");
    char line[256], *at = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : nullptr;
    if (!at || cgroup)
        return at ? strtoull(at, nullptr, 10) * 1000 : 0;

    static const bool is_busy[] = {true, true, true, false, false, true, true};
    u64 ticks = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(is_busy); i++)
        ticks += strtoull(at, &at, 10) * is_busy[i];
    return ticks * (SECOND / (u64)sysconf(_SC_CLK_TCK));
}
