#include "engines/event_set.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/intern.h"
#include "engines/access.h"
#include "engines/perf_event.h"
#include "engines/shelf.h"
#include "process/tasks.h"

enum {
    /* Each round finds only threads whose creators had no events yet, so a few are enough. */
    ROUNDS_MAX = 8,
    /* A thread that was being created as its creator got events is listed after this long. */
    BIRTH_MICROSECONDS = 2000,
    /* A tag has the kind, then this flag, then the CPU. */
    TAG_KIND = 0xff,
    TAG_IS_LATE = 0x100, /* opened after the first round, and so perhaps a thread's second */
    TAG_CPU_SHIFT = 9,
};

struct event_set {
    const struct rings *rings;
    struct shelf *shelf;
    GHashTable *tags; /* by id */
    u32 switched_on;
    /*
     * As a thread ends, the kernel wakes all the events on a ring once for each of its own there.
     * So a kind is connected only when it is first wanted. The first kind always is, since the
     * kernel would refuse the others for the same reasons.
     */
    u32 connected;
    bool has_late_events;

    /* For each thread, CPU and kind, the event that reported first. */
    struct intern slots;
    GArray *reporters;
    u64 slots_expire;
};

struct opening {
    struct event_set *set;
    const struct selection *selection;
    const struct perf_event_attr *kinds;
    u32 kind_count;
    const GArray *cpus;
    u32 flags; /* for the tags */
    GHashTable *covered;
};

static struct perf_event_attr attributes_of(const struct opening *opening, u32 kind)
{
    struct perf_event_attr attributes = opening->kinds[kind];
    attributes.inherit = !selection_is_wide(opening->selection);
    attributes.read_format = PERF_FORMAT_LOST;
    if (opening->selection->kind == SELECT_COMMAND && !attributes.disabled)
        attributes.disabled = attributes.enable_on_exec = true;
    return attributes;
}

/*
 * `target` is a thread, or -1 for all, or a cgroup's descriptor. One that has gone is no failure.
 */
static bool cover(struct opening *opening, int target, GError **error)
{
    bool is_cgroup = opening->selection->kind == SELECT_CGROUP;
    for (u32 i = 0; i < opening->cpus->len * opening->kind_count; i++) {
        u32 kind = i % opening->kind_count;
        int cpu = g_array_index(opening->cpus, int, i / opening->kind_count);
        struct perf_event_attr attributes = attributes_of(opening, kind);
        auto_close int fd =
            perf_event_open(&attributes, target, cpu, is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
        if (fd < 0 && errno == ENOENT && is_cgroup && attributes.type != PERF_TYPE_HARDWARE)
            return fail(error, "the perf_event controller is not active in this cgroup: enable any "
                               "controller above it, as 'echo +pids > cgroup.subtree_control' "
                               "does, or unmount it from cgroup version 1");
        if (fd < 0)
            return errno == ESRCH ||
                   access_fail_to_open_event(error, &attributes, is_cgroup ? -1 : target);
        u64 id = 0;
        if ((opening->set->connected >> kind & 1 && !rings_connect(opening->set->rings, fd, cpu)) ||
            ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
            return fail_errno(error, "cannot connect a perf event to its ring");
        u32 tag = (u32)cpu << TAG_CPU_SHIFT | opening->flags | kind;
        g_hash_table_insert(opening->set->tags, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(tag));
        shelf_add(opening->set->shelf, fd_steal(&fd), tag);
        opening->set->has_late_events |= opening->flags;
    }
    return true;
}

static bool is_named(const struct selection *selection, u32 pid)
{
    for (guint i = 0; i < selection->pids->len; i++)
        if (g_array_index(selection->pids, u32, i) == pid)
            return true;
    return false;
}

/* A descendant may be out of bounds, as one that ran sudo is. It is then left out. */
static bool cover_new_threads(struct opening *opening, GError **error)
{
    g_autoptr(GArray) pids = selection_list(opening->selection);
    for (guint i = 0; i < pids->len; i++) {
        u32 pid = g_array_index(pids, u32, i);
        bool is_needed = is_named(opening->selection, pid);
        g_autoptr(GArray) threads = tasks_list_threads(pid);
        for (guint j = 0; j < threads->len; j++) {
            u32 tid = g_array_index(threads, u32, j);
            if (g_hash_table_add(opening->covered, GUINT_TO_POINTER(tid)) &&
                !cover(opening, (int)tid, is_needed ? error : nullptr) && is_needed)
                return false;
        }
    }
    return true;
}

static bool cover_processes(struct opening *opening, GError **error)
{
    g_autoptr(GHashTable) covered = opening->covered = g_hash_table_new(nullptr, nullptr);
    for (guint round = 0; round < ROUNDS_MAX; round++) {
        guint known = g_hash_table_size(covered);
        if (!cover_new_threads(opening, error))
            return false;
        if (g_hash_table_size(covered) == known)
            break;
        opening->flags = TAG_IS_LATE;
        g_usleep(BIRTH_MICROSECONDS);
    }
    return true;
}

static bool cover_selection(struct opening *opening, GError **error)
{
    const struct selection *selection = opening->selection;
    if (selection->kind == SELECT_PROCESSES)
        return cover_processes(opening, error);
    if (selection->kind != SELECT_CGROUP)
        return cover(
            opening,
            selection->kind == SELECT_COMMAND ? g_array_index(selection->pids, int, 0) : -1, error);
    auto_close int folder = open(selection->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 ? cover(opening, folder, error)
                       : fail_errno(error, "cannot open %s", selection->cgroup);
}

struct event_set *event_set_open(const struct selection *selection,
                                 const struct perf_event_attr *kinds, u32 kind_count,
                                 const struct rings *rings, GError **error)
{
    owned(event_set) set = g_new0(struct event_set, 1);
    set->rings = rings;
    set->shelf = shelf_new();
    for (guint i = 0; i < rings_count(rings); i++)
        shelf_share(set->shelf, rings_owner(rings, i));
    set->tags = g_hash_table_new(nullptr, nullptr);
    set->reporters = g_array_new(false, true, sizeof(u64));
    intern_init(&set->slots, sizeof(u64));
    for (u32 kind = 0; kind < kind_count; kind++)
        set->switched_on |= (u32)!kinds[kind].disabled << kind;
    set->connected = set->switched_on | 1;
    g_autoptr(GArray) cpus = online_cpus(error);
    struct opening opening = {set, selection, kinds, kind_count, cpus};
    return cpus && cover_selection(&opening, error) ? g_steal_pointer(&set) : nullptr;
}

void event_set_free(struct event_set *set)
{
    shelf_free(set->shelf);
    g_hash_table_unref(set->tags);
    g_array_unref(set->reporters);
    intern_clear(&set->slots);
    g_free(set);
}

struct switching {
    const struct event_set *set;
    u32 changed, wanted;
};

static void switch_event(void *context, int fd, u32 tag)
{
    const struct switching *switching = context;
    u32 bit = 1U << (tag & TAG_KIND);
    if (switching->wanted & ~switching->set->connected & bit)
        rings_connect(switching->set->rings, fd, (int)(tag >> TAG_CPU_SHIFT));
    if (switching->changed & bit)
        ioctl(fd, switching->wanted & bit ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void event_set_switch(struct event_set *set, u32 wanted)
{
    struct switching switching = {set, set->switched_on ^ wanted, wanted};
    set->switched_on = wanted;
    /* A thread that is born during the first pass can inherit the old state. */
    for (int pass = 0; switching.changed && pass < 2; pass++) {
        shelf_each(set->shelf, switch_event, &switching);
        set->connected |= wanted;
    }
}

int event_set_kind_of(struct event_set *set, u64 id, u32 tid, u64 time)
{
    u32 tag = GPOINTER_TO_UINT(g_hash_table_lookup(set->tags, GSIZE_TO_POINTER(id)));
    if (!set->has_late_events)
        return (int)(tag & TAG_KIND);
    if (time > set->slots_expire) { /* threads end, and their ids are used again */
        intern_clear(&set->slots);
        intern_init(&set->slots, sizeof(u64));
        g_array_set_size(set->reporters, 0);
        set->slots_expire = time + SECOND;
    }
    u64 key = (u64)tid << 32 | (tag & ~TAG_IS_LATE);
    u32 slot = intern_add(&set->slots, key);
    u64 *reporter = &g_array_index(g_array_set_size(set->reporters, set->slots.count), u64, slot);
    if (!*reporter)
        *reporter = id;
    return *reporter == id ? (int)(tag & TAG_KIND) : -1;
}

struct reading {
    u32 kinds;
    struct event_totals sum;
};

static void read_event(void *context, int fd, u32 tag)
{
    struct reading *reading = context;
    struct event_totals own;
    if (!(reading->kinds >> (tag & TAG_KIND) & 1) || read(fd, &own, sizeof own) != sizeof own)
        return;
    reading->sum.count += tag & TAG_IS_LATE ? 0 : own.count;
    reading->sum.lost += own.lost;
}

struct event_totals event_set_read(struct event_set *set, u32 kinds)
{
    struct reading reading = {.kinds = kinds};
    shelf_each(set->shelf, read_event, &reading);
    return reading.sum;
}
