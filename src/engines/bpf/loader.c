#include "engines/bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "engines/access.h"
#include "engines/bpf/log.h"
#include "engines/perf_event.h"
#include "process/procfs.h"
#include "sampler.skel.h"

/* Room for a few of the largest spills, and a share for each CPU beyond the first 32. */
static u32 ring_size_for(u32 cpu_count)
{
    enum {
        SMALLEST = 8 << 20,
        PER_CPU = 256 << 10,
        LARGEST = 256 << 20
    };
    u32 size = SMALLEST;
    while (size < LARGEST && size / PER_CPU < cpu_count)
        size *= 2;
    return size;
}

/* To evict a target would be to lose its descendants. So there is room for all that can be. */
static u32 most_processes(void)
{
    enum {
        FEWEST = 1 << 15,
        PID_MAX_LIMIT = 1 << 22
    };
    s64 most =
        MIN(procfs_sysctl("kernel/threads-max", FEWEST), procfs_sysctl("kernel/pid_max", FEWEST));
    return (u32)CLAMP(most, FEWEST, PID_MAX_LIMIT);
}

static bool load(struct programs *programs, struct settings settings, GError **error)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return fail_errno(error, "wick needs /proc to be mounted: /proc/self/ns/pid");
    int cpu_count = libbpf_num_possible_cpus();
    if (cpu_count <= 0)
        return fail(error, "wick needs /sys to be mounted: cannot count the CPUs");
    programs->cpu_count = (u32)cpu_count;
    settings.pid_namespace = namespace.st_ino;
    settings.ring_size = ring_size_for(programs->cpu_count);

    struct sampler *skeleton = programs->skeleton = sampler__open();
    if (!skeleton)
        return fail_errno(error, "cannot open the BPF programs");
    skeleton->rodata->settings = settings;
    bpf_program__set_autoload(skeleton->progs.wick_switch, settings.follows_waits);
    bpf_program__set_autoload(skeleton->progs.wick_wakeup, settings.follows_waits);
    u32 targets_max = most_processes();
    bpf_map__set_max_entries(skeleton->maps.targets, targets_max);
    if (settings.admission == ADMIT_LISTED)
        bpf_map__set_max_entries(skeleton->maps.listed, targets_max);
    bpf_map__set_max_entries(skeleton->maps.ring, settings.ring_size);
    bpf_map__set_max_entries(skeleton->maps.scratches, programs->cpu_count);
    bpf_map__set_value_size(skeleton->maps.scratches,
                            sizeof(struct scratch) +
                                sizeof(u64) * (KERNEL_FRAMES_MAX + settings.max_depth));
    if (sampler__load(skeleton) != 0 || sampler__attach(skeleton) != 0)
        return access_fail_to_load_bpf(error);

    void *table = mmap(nullptr, sizeof *programs->table, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(skeleton->maps.rule_table), 0);
    if (table == MAP_FAILED)
        return fail_errno(error, "cannot map the rule table");
    programs->table = table;
    programs->control = &skeleton->bss->control;
    programs->ring_fd = bpf_map__fd(skeleton->maps.ring);
    return true;
}

struct programs *programs_load(struct settings settings, GError **error)
{
    bpf_log_if_asked();
    owned(programs) programs = g_new0(struct programs, 1);
    programs->events = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(programs->events, (GDestroyNotify)fd_clear);
    return load(programs, settings, error) ? g_steal_pointer(&programs) : nullptr;
}

void programs_free(struct programs *programs)
{
    g_array_unref(programs->events);
    if (programs->table)
        munmap(programs->table, sizeof *programs->table);
    sampler__destroy(programs->skeleton);
    g_free(programs);
}

bool programs_hook_event(struct programs *programs, struct perf_event_attr attributes,
                         GError **error)
{
    attributes.disabled = true;
    programs->last_hooked = programs->events->len;
    int program = bpf_program__fd(programs->skeleton->progs.wick_sample);
    g_autoptr(GArray) cpus = online_cpus(error);
    for (guint i = 0; cpus && i < cpus->len; i++) {
        int event = perf_event_open(&attributes, -1, g_array_index(cpus, int, i), 0);
        if (event < 0)
            return access_fail_to_open_event(error, &attributes, -1);
        g_array_append_val(programs->events, event);
        if (ioctl(event, PERF_EVENT_IOC_SET_BPF, program) != 0)
            return fail_errno(error, "cannot attach a BPF program to a perf event");
    }
    return cpus;
}

void programs_set_sampling(struct programs *programs, bool is_on)
{
    for (guint i = 0; i < programs->events->len; i++)
        ioctl(g_array_index(programs->events, int, i),
              is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    __atomic_store_n(&programs->control->is_sampling, is_on, __ATOMIC_SEQ_CST);
}

void programs_set_period(struct programs *programs, u64 period)
{
    for (guint i = programs->last_hooked; i < programs->events->len; i++)
        ioctl(g_array_index(programs->events, int, i), PERF_EVENT_IOC_PERIOD, &period);
}

bool programs_admit(struct programs *programs, u32 pid)
{
    return bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.listed), &pid, &(bool){true},
                               BPF_NOEXIST) == 0;
}

u32 programs_generation(const struct programs *programs, u32 target)
{
    struct target state = {};
    bpf_map_lookup_elem(bpf_map__fd(programs->skeleton->maps.targets), &target, &state);
    return state.generation;
}

const char *programs_kernel_name(const struct programs *programs, u64 address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    char *name = programs->control->kernel_name;
    if (bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.wick_name), &run) != 0 ||
        g_str_has_prefix(name, "0x"))
        return nullptr;
    name[strcspn(name, " ")] = '\0';
    return *name ? name : nullptr;
}
