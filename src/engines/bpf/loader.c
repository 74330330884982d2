#include "engines/bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "engines/perf_event.h"
#include "sampler.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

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

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_WARN && g_getenv("WICK_BPF_LOG"))
        g_logv("libbpf", G_LOG_LEVEL_MESSAGE, format, arguments);
    return 0;
}

static bool fail_to_load(GError **error, int code)
{
    if (code == EPERM)
        return fail(error,
                    "the BPF engine needs root, or CAP_BPF and CAP_PERFMON: run wick with sudo");
    if (access(KERNEL_BTF, R_OK) != 0)
        return fail_errno(error, "the BPF engine needs a kernel with BTF: " KERNEL_BTF);
    return fail(error,
                "the kernel refused wick's BPF programs, which need Linux 6.1 or later: %s "
                "(WICK_BPF_LOG=1 shows its reasons)",
                g_strerror(code));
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
    bpf_map__set_max_entries(skeleton->maps.ring, settings.ring_size);
    bpf_map__set_max_entries(skeleton->maps.scratches, programs->cpu_count);
    bpf_map__set_value_size(skeleton->maps.scratches,
                            sizeof(struct scratch) +
                                sizeof(u64) * (KERNEL_FRAMES_MAX + settings.max_depth));
    if (sampler__load(skeleton) != 0 || sampler__attach(skeleton) != 0)
        return fail_to_load(error, errno);

    void *table = mmap(NULL, sizeof *programs->table, PROT_READ | PROT_WRITE, MAP_SHARED,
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
    libbpf_set_print(print_if_asked);
    owned(programs) programs = g_new0(struct programs, 1);
    programs->timers = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(programs->timers, (GDestroyNotify)fd_clear);
    return load(programs, settings, error) ? g_steal_pointer(&programs) : NULL;
}

void programs_free(struct programs *programs)
{
    g_array_unref(programs->timers);
    if (programs->table)
        munmap(programs->table, sizeof *programs->table);
    sampler__destroy(programs->skeleton);
    g_free(programs);
}

bool programs_start_timers(struct programs *programs, u64 period, GError **error)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = period,
                                         .exclude_idle = true,
                                         .disabled = true};
    int program = bpf_program__fd(programs->skeleton->progs.wick_sample);
    for (u32 cpu = 0; cpu < programs->cpu_count; cpu++) {
        int timer = perf_event_open(&attributes, -1, (int)cpu);
        if (timer < 0 && errno == ENODEV) /* the CPU is offline */
            continue;
        if (timer < 0)
            return fail_to_open_event(error, "a timer");
        g_array_append_val(programs->timers, timer);
        if (ioctl(timer, PERF_EVENT_IOC_SET_BPF, program) != 0 ||
            ioctl(timer, PERF_EVENT_IOC_ENABLE, 0) != 0)
            return fail_errno(error, "cannot start the timer on CPU %u", cpu);
    }
    return true;
}

void programs_stop_timers(struct programs *programs)
{
    g_array_set_size(programs->timers, 0);
}

u32 programs_generation(const struct programs *programs, u32 target)
{
    struct target state = {0};
    bpf_map_lookup_elem(bpf_map__fd(programs->skeleton->maps.targets), &target, &state);
    return state.generation;
}

const char *programs_kernel_name(const struct programs *programs, u64 address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    char *name = programs->control->kernel_name;
    if (bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.wick_name), &run) != 0 ||
        g_str_has_prefix(name, "0x"))
        return NULL;
    name[strcspn(name, " ")] = '\0';
    return *name ? name : NULL;
}
