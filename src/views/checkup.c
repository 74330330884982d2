#include "views/checkup.h"

#include "base/inert.h"

enum {
    BPF,
    PERF,
    PTRACE
};

struct finding {
    const char *value, *effect;
    const char *remedy; /* nullptr where all is well */
};

static void put_finding(FILE *out, const char *subject, struct finding finding)
{
    fprintf(out, "%-4s  %s: %s\n      %s\n", finding.remedy ? "!" : "ok", subject, finding.value,
            finding.effect);
    if (finding.remedy)
        fprintf(out, "      remedy: %s\n", finding.remedy);
}

static void put_trial(FILE *out, const char *subject, const struct trial *trial, const char *use)
{
    g_autofree char *cause = trial->refusal ? make_inert(trial->refusal) : nullptr;
    char *colon = cause ? strstr(cause, ": ") : nullptr;
    if (colon)
        *colon = '\0';
    g_autofree char *value = cause ? g_strconcat("unavailable, because ", cause, nullptr) : nullptr;
    put_finding(out, subject,
                cause ? (struct finding){value, use, colon ? colon + 2 : "none"}
                      : (struct finding){"works", use, nullptr});
}

static void put_sysctl(FILE *out, const char *name, int value, struct finding finding)
{
    g_autofree char *number = g_strdup_printf("%d", value);
    finding.value = value == SYSCTL_ABSENT ? "not in this kernel" : number;
    put_finding(out, name, finding);
}

static struct finding judge_paranoid(const struct access *access)
{
    static const struct finding levels[] = {
        {.effect = "perf events are open to all, on the whole machine too"},
        {.effect = "perf events see this user's processes and their kernel frames, but not -a or "
                   "--cgroup",
         "sudo sysctl kernel.perf_event_paranoid=0"},
        {.effect =
             "perf events see this user's processes, but no kernel frames, context-switches or -a",
         "sudo sysctl kernel.perf_event_paranoid=1 (0 for -a)"},
        {.effect = "perf events are closed to this user, which leaves the ptrace engine",
         "sudo sysctl kernel.perf_event_paranoid=2 (1 for kernel frames, 0 for -a)"},
    };
    if (access->paranoid == SYSCTL_ABSENT)
        return (struct finding){.effect =
                                    "there are no perf events, which leaves the ptrace engine",
                                "boot a kernel that was built with CONFIG_PERF_EVENTS"};
    if (access_has(access, CAP_SYS_ADMIN) || (access_has_perfmon(access) && access->paranoid <= 2))
        return (struct finding){.effect = "it does not limit this user"};
    return levels[CLAMP(access->paranoid, 0, 3)];
}

static struct finding judge_kernel_names(const struct checkup *checkup)
{
    if (checkup->sees_kernel_names)
        return (struct finding){.effect = "kernel frames have their names"};
    return (struct finding){
        .effect = "kernel frames, where an engine has them, show as [kernel]",
        access_has(&checkup->access, CAP_SYSLOG)
            ? "sudo sysctl kernel.kptr_restrict=1"
            : "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"};
}

static struct finding judge_yama(const struct access *access)
{
    if (access->ptrace_scope >= 3)
        return (struct finding){.effect =
                                    "Yama forbids ptrace to all: no ptrace engine, no 'wick "
                                    "stack', and no stack for a thread that is already asleep",
                                "take the setting out of /etc/sysctl.d, and reboot"};
    if (access->ptrace_scope <= 0 || access_has(access, CAP_SYS_PTRACE))
        return (struct finding){.effect = "Yama does not limit this user"};
    return (struct finding){
        .effect = access->ptrace_scope == 1
                      ? "Yama allows ptrace only on a command that wick launches: no 'wick stack', "
                        "and with -p no ptrace engine and no stacks of sleepers"
                      : "Yama forbids this user ptrace: no ptrace engine, no 'wick stack', and no "
                        "stacks of sleepers",
        "sudo sysctl kernel.yama.ptrace_scope=0"};
}

static struct finding judge_seccomp(const struct checkup *checkup)
{
    if (!checkup->access.has_seccomp_filter)
        return (struct finding){"no filter", "no system call is held back", nullptr};
    for (size_t i = 0; i < G_N_ELEMENTS(checkup->engines); i++)
        if (checkup->engines[i].refusal && strstr(checkup->engines[i].refusal, "seccomp"))
            return (struct finding){
                "a filter is on", "it refuses a system call that an engine needs, as Docker's does",
                "docker run --cap-add PERFMON --cap-add BPF --cap-add SYS_PTRACE"};
    return (struct finding){"a filter is on", "it was not seen to refuse anything", nullptr};
}

static void put_memlock(FILE *out, const struct access *access)
{
    enum {
        ENOUGH = 8 << 20
    };
    g_autofree char *size = g_strdup_printf("%llu KiB", access->memlock >> 10);
    struct finding finding = {access->memlock == G_MAXUINT64 ? "unlimited" : size,
                              "there is room for the perf engine's rings", nullptr};
    if (access->memlock < ENOUGH && !access_has(access, CAP_IPC_LOCK) && access->paranoid >= 0) {
        finding.effect =
            "the perf engine's rings are small, so it loses samples sooner on a busy machine";
        finding.remedy =
            "ulimit -l 8192, which may need 'USER - memlock 8192' in /etc/security/limits.conf";
    }
    put_finding(out, "locked memory (memlock)", finding);
}

const char *checkup_best_engine(const struct checkup *checkup)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checkup->engines); i++)
        if (!checkup->engines[i].refusal)
            return checkup->engines[i].engine;
    return nullptr;
}

void checkup_write(FILE *out, const struct checkup *checkup)
{
    const struct access *access = &checkup->access;
    const struct trial *engines = checkup->engines;
    put_trial(out, "bpf engine", &engines[BPF],
              "it has the lowest cost, any depth, kernel frames and the shortest processes");
    put_trial(out, "perf engine", &engines[PERF],
              engines[PERF].has_kernel_frames ? "it has stacks of up to 64 KB, with kernel frames"
                                              : "it has stacks of up to 64 KB, in user space");
    put_trial(out, "ptrace engine", &engines[PTRACE],
              "it has stacks of any depth in user space, and stops a thread for each");
    put_trial(out, "hardware counters", &checkup->counters,
              "they are what -e cycles, -e cache-misses and the like need");
    put_sysctl(out, "kernel.perf_event_paranoid", access->paranoid, judge_paranoid(access));
    put_sysctl(out, "kernel.kptr_restrict", access->kptr_restrict, judge_kernel_names(checkup));
    put_sysctl(out, "kernel.yama.ptrace_scope", access->ptrace_scope, judge_yama(access));
    put_finding(out, "seccomp", judge_seccomp(checkup));
    put_memlock(out, access);
    put_finding(
        out, "BTF",
        access->has_btf
            ? (struct finding){KERNEL_BTF, "the kernel describes its structures to the bpf engine",
                               nullptr}
            : (struct finding){
                  "missing", "the bpf engine cannot load",
                  "mount /sys, or boot a kernel that was built with CONFIG_DEBUG_INFO_BTF"});
    const char *best = checkup_best_engine(checkup);
    if (best)
        fprintf(out, "\nwick will use the %s engine. It has changed no setting.\n", best);
    else
        fputs("\nNo engine works for this user. wick has changed no setting.\n", out);
}
