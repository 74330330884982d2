/*
 * A link of the kind uprobe_multi takes any number of sites in one file, and fails whole if the
 * kernel refuses one. Without it, each site takes a perf event, and a tenth of a second to be
 * removed.
 */
#include "probe/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>

#include "engines/perf_event.h"
#include "engines/shelf.h"

enum {
    ENOTSUPP = 524 /* the kernel's own */
};

struct uprobes {
    struct probe_kernel *kernel;
    u32 pid;
    struct shelf *links;
    GHashTable *attached; /* for each file, how many of its sites are */
};

struct uprobes *uprobes_new(struct probe_kernel *kernel, u32 pid)
{
    return g_memdup2(
        &(struct uprobes){kernel, pid, shelf_new(), g_hash_table_new(nullptr, nullptr)},
        sizeof(struct uprobes));
}

void uprobes_free(struct uprobes *uprobes)
{
    shelf_free(uprobes->links);
    g_hash_table_unref(uprobes->attached);
    g_free(uprobes);
}

struct batch {
    const char *path;
    struct probe_site **sites;
    const u64 *offsets, *cookies;
    u32 count;
};

static int link_many(const struct probe_kernel *kernel, u32 pid, struct batch batch)
{
    struct {
        u32 program, target, type, flags;
        u64 path, offsets, semaphores, cookies;
        u32 count, own_flags, pid, unused;
    } request = {(u32)probe_kernel_program(kernel),
                 .type = UPROBE_MULTI,
                 .path = (u64)batch.path,
                 .offsets = (u64)batch.offsets,
                 .cookies = (u64)batch.cookies,
                 .count = batch.count,
                 .pid = pid};
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

/* A kernel that knows such links gets as far as to find that a folder is no file. */
bool uprobes_go_by_memory(const struct probe_kernel *kernel)
{
    return link_many(kernel, 0, (struct batch){"/", nullptr, &(u64){}, nullptr, 1}) < 0 &&
           errno != EBADF;
}

static int link_one(const struct probe_kernel *kernel, u32 pid, struct batch batch)
{
    g_autofree char *type = nullptr;
    if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, nullptr,
                             nullptr)) {
        errno = ENOSYS;
        return -1;
    }
    struct perf_event_attr attributes = {.type = (u32)g_ascii_strtoull(type, nullptr, 10),
                                         .uprobe_path = (u64)batch.path,
                                         .probe_offset = *batch.offsets};
    auto_close int event = perf_event_open(&attributes, (pid_t)pid, -1, 0);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = *batch.cookies);
    return event < 0
               ? -1
               : bpf_link_create(probe_kernel_program(kernel), event, BPF_PERF_EVENT, &options);
}

static struct batch part_of(struct batch batch, u32 first, u32 count)
{
    return (struct batch){batch.path, batch.sites + first, batch.offsets + first,
                          batch.cookies + first, count};
}

/* Halves the batch until it is as small as the kernel needs, or has only what is refused. */
static bool attach(struct uprobes *uprobes, struct batch batch, bool goes_singly, GPtrArray *notes,
                   GError **error)
{
    if (!goes_singly || batch.count == 1) {
        int link = (goes_singly ? link_one : link_many)(uprobes->kernel, uprobes->pid, batch);
        if (link >= 0)
            shelf_add(uprobes->links, link, 0);
        if (link >= 0 || errno == ESRCH)
            return true;
        if (errno == EPERM || errno == EACCES)
            return fail(error,
                        "this kernel's uprobes need root, or CAP_SYS_ADMIN: run wick with sudo");
        if (errno != ENOTSUPP && errno != ENOEXEC && errno != EINVAL)
            return fail_errno(error, "cannot attach a probe at %s", batch.sites[0]->name);
    }
    if (batch.count == 1) {
        batch.sites[0]->is_refused = true;
        g_ptr_array_add(notes,
                        g_strdup_printf("%s is not probed: the kernel refuses that instruction",
                                        batch.sites[0]->name));
        return true;
    }
    u32 half = batch.count / 2;
    return attach(uprobes, part_of(batch, 0, half), goes_singly, notes, error) &&
           attach(uprobes, part_of(batch, half, batch.count - half), goes_singly, notes, error);
}

bool uprobes_update(struct uprobes *uprobes, const struct traced_file *file, GPtrArray *notes,
                    GError **error)
{
    guint first = GPOINTER_TO_UINT(g_hash_table_lookup(uprobes->attached, file)),
          room = file->sites->len - first;
    if (!room)
        return true;
    g_hash_table_insert(uprobes->attached, (void *)file, GUINT_TO_POINTER(file->sites->len));
    g_autofree struct probe_site **sites = g_new(struct probe_site *, room);
    g_autofree u64 *offsets = g_new(u64, room), *cookies = g_new(u64, room);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file->fd);
    u32 count = 0;
    for (guint i = first; i < file->sites->len; i++) {
        struct probe_site *site = sites[count] = file->sites->pdata[i];
        const GElf_Phdr *segment =
            object_segment_at(file->binary->sources.file.object, site->address);
        if (!probe_kernel_publish(uprobes->kernel, site))
            return fail(error,
                        "%s has more sites than there is room for, so late in a trace: give its "
                        "path as MODULE",
                        file->binary->sources.file.path);
        offsets[count] = site->address - segment->p_vaddr + segment->p_offset;
        cookies[count] = site->number;
        count += !site->is_refused;
    }
    return !count || attach(uprobes, (struct batch){path, sites, offsets, cookies, count},
                            uprobes_go_by_memory(uprobes->kernel), notes, error);
}
