#include "probe/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/search.h"
#include "engines/access.h"
#include "engines/bpf/log.h"
#include "probe/uprobes.h"
#include "probes.skel.h"

enum {
    RING = 16 << 20,
    RING_FOR_STACKS = 64 << 20,
    SPARE_SITES = 1 << 15, /* for libraries and programs that come later */
};

struct probe_kernel {
    struct probes *skeleton;
    struct site_rule *rules;
    u32 capacity;
    struct ring_buffer *ring;
    struct spills *spills;
    hit_taker *take;
    void *context;
    u64 drain_until;
};

/* A negative result makes libbpf return, so that a flood cannot keep the caller from its chores. */
static int take_record(void *context, void *data, size_t)
{
    struct probe_kernel *kernel = context;
    const struct record_header *header = data;
    if (header->type == RECORD_PAGE)
        spills_add_page(kernel->spills, data);
    else if (header->type == RECORD_REGISTERS)
        spills_add_registers(kernel->spills, data);
    else
        kernel->take(kernel->context, data, spills_find(kernel->spills, header));
    return header->time > kernel->drain_until ? -EAGAIN : 0;
}

static void configure(struct probes *skeleton, struct trace_settings settings, u32 capacity)
{
    const ino_t outermost = 0xeffffffc;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != outermost)
        settings.pid_namespace = namespace.st_ino;
    settings.ring_size = settings.has_stacks ? RING_FOR_STACKS : RING;
    skeleton->rodata->settings = settings;
    bpf_program__set_expected_attach_type(skeleton->progs.wick_hit, UPROBE_MULTI);
    if (settings.has_arguments)
        bpf_program__set_flags(skeleton->progs.wick_hit, BPF_F_SLEEPABLE);
    bpf_map__set_max_entries(skeleton->maps.sites, capacity);
    if (settings.streams)
        bpf_map__set_max_entries(skeleton->maps.ring, settings.ring_size);
    struct bpf_map *for_timing[] = {skeleton->maps.calls, skeleton->maps.accounts,
                                    skeleton->maps.buckets};
    for (size_t i = 0; !settings.times && i < G_N_ELEMENTS(for_timing); i++)
        bpf_map__set_max_entries(for_timing[i], 1);
    bpf_program__set_autoload(skeleton->progs.wick_exited, settings.times);
    bpf_program__set_autoload(skeleton->progs.wick_replaced, settings.times);
}

static bool load(struct probe_kernel *kernel, struct trace_settings settings, GError **error)
{
    bpf_log_if_asked();
    struct probes *skeleton = kernel->skeleton = probes__open();
    if (!skeleton)
        return fail_errno(error, "cannot open the BPF programs");
    configure(skeleton, settings, kernel->capacity);
    if (probes__load(skeleton) != 0 || probes__attach(skeleton) != 0)
        return access_fail_to_load_bpf(error);
    void *rules = mmap(nullptr, kernel->capacity * sizeof *kernel->rules, PROT_READ | PROT_WRITE,
                       MAP_SHARED, bpf_map__fd(skeleton->maps.sites), 0);
    if (rules == MAP_FAILED)
        return fail_errno(error, "cannot map the table of sites");
    kernel->rules = rules;
    kernel->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.ring), take_record, kernel, nullptr);
    return kernel->ring || fail_errno(error, "cannot map the ring buffer");
}

struct probe_kernel *probe_kernel_new(struct trace_settings settings, u32 site_count,
                                      hit_taker *take, void *context, GError **error)
{
    owned(probe_kernel) kernel = g_new(struct probe_kernel, 1);
    *kernel = (struct probe_kernel){
        .capacity = 2 * site_count + SPARE_SITES, .take = take, .context = context};
    kernel->spills = spills_new((u32)MAX(libbpf_num_possible_cpus(), 1));
    return load(kernel, settings, error) ? g_steal_pointer(&kernel) : nullptr;
}

void probe_kernel_free(struct probe_kernel *kernel)
{
    g_clear_pointer(&kernel->ring, ring_buffer__free);
    if (kernel->rules)
        munmap(kernel->rules, kernel->capacity * sizeof *kernel->rules);
    probes__destroy(kernel->skeleton);
    spills_free(kernel->spills);
    g_free(kernel);
}

struct trace_control *probe_kernel_control(struct probe_kernel *kernel)
{
    return &kernel->skeleton->bss->control;
}

int probe_kernel_fd(const struct probe_kernel *kernel)
{
    return ring_buffer__epoll_fd(kernel->ring);
}

u64 probe_kernel_drained_until(const struct probe_kernel *kernel)
{
    return kernel->drain_until;
}

void probe_kernel_drain(struct probe_kernel *kernel)
{
    kernel->drain_until = clock_now();
    ring_buffer__consume(kernel->ring);
}

int probe_kernel_program(const struct probe_kernel *kernel)
{
    return bpf_program__fd(kernel->skeleton->progs.wick_hit);
}

bool probe_kernel_publish(struct probe_kernel *kernel, const struct probe_site *site)
{
    if (site->number < kernel->capacity)
        memcpy(&kernel->rules[site->number], &site->rule, offsetof(struct site_rule, counts));
    return site->number < kernel->capacity;
}

const struct site_rule *probe_kernel_rule(const struct probe_kernel *kernel,
                                          const struct probe_site *site)
{
    static const struct site_rule none;
    return site && site->number < kernel->capacity ? &kernel->rules[site->number] : &none;
}

u64 probe_kernel_count(const struct probe_kernel *kernel, const struct probe *probe)
{
    u64 sum = 0;
    for (guint i = 0; i < probe->counters->len; i++) {
        const struct counter *counter = &g_array_index(probe->counters, struct counter, i);
        sum += probe_kernel_rule(kernel, counter->site)->counts[__builtin_ctz(counter->role)];
    }
    return sum;
}

GHashTable *probe_kernel_histograms(const struct probe_kernel *kernel)
{
    GHashTable *histograms =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    int map = bpf_map__fd(kernel->skeleton->maps.buckets);
    for (struct bucket_key key, *last = nullptr; bpf_map_get_next_key(map, last, &key) == 0;
         last = &key) {
        struct bucket bucket = {bucket_start(key.bucket)};
        bpf_map_lookup_elem(map, &key, &bucket.count);
        GArray *buckets = g_hash_table_lookup(histograms, GUINT_TO_POINTER(key.function));
        if (!buckets)
            g_hash_table_insert(histograms, GUINT_TO_POINTER(key.function),
                                buckets = g_array_new(false, false, sizeof bucket));
        g_array_insert_val(
            buckets, (guint)array_count_at_or_below(buckets, struct bucket, bucket.start), bucket);
    }
    return histograms;
}

void probe_kernel_follow(struct probe_kernel *kernel, u32 pid, bool follows)
{
    int map = bpf_map__fd(kernel->skeleton->maps.followed);
    if (!follows)
        bpf_map_delete_elem(map, &pid);
    else if (bpf_map_update_elem(map, &pid, &follows, BPF_ANY) != 0)
        __sync_fetch_and_add(&probe_kernel_control(kernel)->missed_summons, 1);
}

bool probe_kernel_take_summons(struct probe_kernel *kernel, u32 tid)
{
    return bpf_map_delete_elem(bpf_map__fd(kernel->skeleton->maps.summons), &tid) == 0;
}
