#include "engines/access.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scope.h"
#include "process/procfs.h"
#include "process/tasks.h"

#define USE_SUDO "run wick with sudo"

static u64 own_capabilities(void)
{
    return tasks_read_field(0, "CapEff:", 16, 0);
}

static bool is_in_first_user_namespace(void)
{
    const ino_t first = 0xeffffffd;
    struct stat status;
    return stat("/proc/self/ns/user", &status) != 0 || status.st_ino == first;
}

struct access access_read(void)
{
    struct rlimit memlock = {};
    getrlimit(RLIMIT_MEMLOCK, &memlock);
    return (struct access){
        .paranoid = (int)procfs_sysctl("kernel/perf_event_paranoid", SYSCTL_ABSENT),
        .kptr_restrict = (int)procfs_sysctl("kernel/kptr_restrict", SYSCTL_ABSENT),
        .ptrace_scope = (int)procfs_sysctl("kernel/yama/ptrace_scope", SYSCTL_ABSENT),
        .has_seccomp_filter = tasks_read_field(0, "Seccomp:", 10, 0),
        .has_btf = g_file_test(KERNEL_BTF, G_FILE_TEST_EXISTS),
        .capabilities = is_in_first_user_namespace() ? own_capabilities() : 0,
        .memlock = memlock.rlim_cur,
    };
}

/* Where wick is root already, it has been stripped of capabilities, as in a container. */
static const char *way_to_gain(const char *capability)
{
    if (geteuid() != 0)
        return USE_SUDO;
    g_autofree char *text = g_strdup_printf("give wick CAP_%s, as 'docker run --cap-add %s' does",
                                            capability, capability);
    return g_intern_string(text);
}

bool access_fail_to_find(GError **error, u32 pid)
{
    if (kill((pid_t)pid, 0) == 0 || errno == EPERM)
        return fail(error, "/proc hides process %u from this user (its hidepid option): %s", pid,
                    way_to_gain("SYS_PTRACE"));
    return fail(error, "there is no process %u", pid);
}

/* Why the kernel's ptrace access check fails, which it makes for /proc and perf too; or nullptr. */
static const char *find_obstacle(u32 pid)
{
    if (own_capabilities() >> CAP_SYS_PTRACE & 1)
        return nullptr;
    g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
    struct stat status;
    if (tasks_read_field(pid, "Uid:", 10, getuid()) != getuid())
        return "belongs to another user";
    if (tasks_read_field(pid, "Gid:", 10, getgid()) != getgid())
        return "runs in another group";
    if (stat(path, &status) == 0 && status.st_uid != getuid())
        return "is setuid, or has made itself undumpable";
    if (tasks_read_field(pid, "CapPrm:", 16, 0) & ~own_capabilities())
        return "has capabilities that wick lacks";
    return nullptr;
}

static bool fail_for_obstacle(GError **error, u32 pid, const char *obstacle)
{
    return fail(error, "process %u %s: %s", pid, obstacle, way_to_gain("SYS_PTRACE"));
}

static bool fail_for_filter(GError **error, const char *call, const char *capability)
{
    return fail(error,
                "a seccomp filter refuses %s: start the container with '--cap-add %s' or with "
                "'--security-opt seccomp=unconfined'",
                call, capability);
}

static bool fail_for_policy(GError **error, const char *what)
{
    return fail(error,
                "a security module, such as AppArmor, SELinux or lockdown, refuses %s: "
                "'dmesg' may say which",
                what);
}

bool access_fail_to_inspect(GError **error, u32 pid)
{
    const char *obstacle = find_obstacle(pid);
    return obstacle ? fail_for_obstacle(error, pid, obstacle)
                    : fail_for_policy(error, "a look into the process");
}

bool access_fail_to_trace(GError **error, u32 pid)
{
    int code = errno;
    struct access access = access_read();
    struct task_status status;
    if (!tasks_read_status(pid, pid, &status))
        return access_fail_to_find(error, pid);
    if (status.is_of_kernel)
        return fail(error, "%u is a kernel thread, which cannot be traced", pid);
    u64 tracer = tasks_read_field(pid, "TracerPid:", 10, 0);
    if (tracer)
        return fail(error,
                    "process %u is being traced by process %llu, and can have only one tracer", pid,
                    tracer);
    const char *obstacle = find_obstacle(pid);
    if (obstacle)
        return fail_for_obstacle(error, pid, obstacle);
    if (access.ptrace_scope >= 3)
        return fail(error,
                    "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot");
    int allowed = status.parent == (u32)getpid();
    if (access.ptrace_scope > allowed && !access_has(&access, CAP_SYS_PTRACE))
        return fail(
            error,
            "kernel.yama.ptrace_scope is %d: %s, or 'sudo sysctl kernel.yama.ptrace_scope=%d'",
            access.ptrace_scope, way_to_gain("SYS_PTRACE"), allowed);
    if (access.has_seccomp_filter)
        return fail_for_filter(error, "ptrace", "SYS_PTRACE");
    errno = code;
    return code == EPERM || code == EACCES ? fail_for_policy(error, "ptrace")
                                           : fail_errno(error, "ptrace failed");
}

bool access_check_bpf(GError **error)
{
    struct access access = access_read();
    /* The kernel itself answers a command that does not exist with EINVAL. */
    if (access.has_seccomp_filter && syscall(SYS_bpf, -1, nullptr, 0) < 0 && errno != EINVAL)
        return fail_for_filter(error, "bpf", "BPF");
    if (access_has(&access, CAP_SYS_ADMIN) ||
        (access_has(&access, CAP_BPF) && access_has_perfmon(&access)))
        return true;
    return fail(error, "BPF takes root, or CAP_BPF and CAP_PERFMON: %s",
                geteuid() ? USE_SUDO
                          : "give wick both, as 'docker run --cap-add BPF --cap-add PERFMON' does");
}

bool access_fail_to_load_bpf(GError **error)
{
    int code = errno;
    struct access access = access_read();
    if (code == EPERM)
        return fail_for_policy(error, "BPF");
    if (!access.has_btf)
        return fail(error,
                    "there is no " KERNEL_BTF
                    ": mount /sys, or boot a kernel that was built with CONFIG_DEBUG_INFO_BTF");
    return fail(error,
                "the kernel refused wick's BPF programs, which need Linux 6.1 or later: %s "
                "(WICK_BPF_LOG=1 shows its reasons)",
                g_strerror(code));
}

bool access_fail_to_map_ring(GError **error)
{
    if (errno != EPERM)
        return fail_errno(error, "cannot map a perf ring");
    return fail(error,
                "perf's rings do not fit in locked memory, of which other profilers may hold some: "
                "raise 'ulimit -l' from %llu, or the sysctl kernel.perf_event_mlock_kb",
                access_read().memlock >> 10);
}

/* Debian and Ubuntu add the levels over 2, at which some of their kernels ask for CAP_SYS_ADMIN. */
static bool fail_for_privilege(GError **error, const struct access *access,
                               const struct perf_event_attr *attributes, pid_t pid)
{
    int needed = attributes->exclude_kernel ? 2 : 1;
    needed = pid < 0 ? 0 : needed;
    bool has_perfmon = access_has_perfmon(access);
    if (!access_has(access, CAP_SYS_ADMIN) && access->paranoid > (has_perfmon ? 2 : needed)) {
        static const char *const needs[] = {"watching whole CPUs", "an event in the kernel",
                                            "perf_event_open"};
        needed = has_perfmon ? 2 : needed;
        return fail(error,
                    "kernel.perf_event_paranoid is %d, which forbids %s: %s, or 'sudo sysctl "
                    "kernel.perf_event_paranoid=%d'",
                    access->paranoid, needs[needed],
                    way_to_gain(access->paranoid > 2 ? "SYS_ADMIN" : "PERFMON"), needed);
    }
    const char *obstacle = pid > 0 ? find_obstacle((u32)pid) : nullptr;
    if (obstacle)
        return fail_for_obstacle(error, (u32)pid, obstacle);
    return access->has_seccomp_filter ? fail_for_filter(error, "perf_event_open", "PERFMON")
                                      : fail_for_policy(error, "perf_event_open");
}

bool access_fail_to_open_event(GError **error, const struct perf_event_attr *attributes, pid_t pid)
{
    int code = errno;
    struct access access = access_read();
    if ((code == EPERM || code == ENOSYS) && access.has_seccomp_filter)
        return fail_for_filter(error, "perf_event_open", "PERFMON");
    if (code == EACCES || code == EPERM)
        return fail_for_privilege(error, &access, attributes, pid);
    if (attributes->type == PERF_TYPE_HARDWARE && (code == ENOENT || code == EOPNOTSUPP))
        return fail(error, "this machine has no such hardware counter, and most virtual machines "
                           "have none: use -e cpu");
    if (code == ENOSYS)
        return fail(error, "this kernel was built without perf events");
    errno = code;
    return fail_errno(error, code == EINVAL
                                 ? "perf_event_open, as wick uses it, needs Linux 6.1 or later"
                                 : "perf_event_open failed");
}
