#include "probe/traced.h"

#include "engines/access.h"
#include "probe/files.h"
#include "probe/follower.h"
#include "probe/uprobes.h"
#include "process/tasks.h"

enum {
    /* Removing uprobes is all waiting for RCU, which many threads can do together. */
    REMOVERS = 32
};

struct traced {
    struct plan *plan;
    struct probe_kernel *kernel;
    struct follower *follower;
    GHashTable *uprobes;  /* by process */
    GHashTable *headless; /* the processes that have been named as such */
    GThreadPool *removers;
    int removing; /* atomic: how many have been handed to those and are not yet gone */
    bool is_ending;
};

static void remove_uprobes(void *uprobes, void *context)
{
    uprobes_free(uprobes);
    g_atomic_int_dec_and_test(&((struct traced *)context)->removing);
}

/* Says whether any has been resolved just now. */
static bool resolve_ifuncs(struct traced *traced, const struct traced_file *file)
{
    bool has_new = false;
    for (guint i = 0; i < file->ifuncs->len; i++) {
        struct ifunc *ifunc = file->ifuncs->pdata[i];
        for (guint j = 0; !ifunc->is_resolved && j < ifunc->sites->len; j++) {
            const struct probe_site *site = ifunc->sites->pdata[j];
            s64 distance = probe_kernel_rule(traced->kernel, site)->resolved;
            if (distance)
                plan_resolve(traced->plan, ifunc, site->address + (u64)distance);
            has_new |= distance != 0;
        }
    }
    return has_new;
}

/* Says whether an IFUNC has been resolved, which other processes then need too. */
static bool update(struct traced *traced, u32 pid, bool has_been_running, GError **error)
{
    struct uprobes *uprobes = g_hash_table_lookup(traced->uprobes, GUINT_TO_POINTER(pid));
    if (!uprobes)
        g_hash_table_insert(traced->uprobes, GUINT_TO_POINTER(pid),
                            uprobes = uprobes_new(traced->kernel, pid));
    g_autoptr(GArray) mapped = files_add_process(traced->plan, pid, error);
    struct task_status status;
    if (tasks_read_status(pid, pid, &status) && task_has_ended(&status) &&
        status.thread_count > 1 && g_hash_table_add(traced->headless, GUINT_TO_POINTER(pid)))
        g_ptr_array_add(traced->plan->notes,
                        g_strdup_printf("process %u gets no new probes: the kernel needs its main "
                                        "thread for that, which has ended",
                                        pid));
    if (has_been_running)
        files_resolve_from_imports(traced->plan, pid, mapped);
    bool has_resolved = false;
    for (guint i = 0; i < mapped->len; i++) {
        const struct traced_file *file = g_array_index(mapped, struct mapped_file, i).file;
        has_resolved |= resolve_ifuncs(traced, file);
        uprobes_update(uprobes, file, traced->plan->notes, *error ? nullptr : error);
    }
    return has_resolved;
}

static void take_new_code(void *context, u32 pid, bool shares_memory)
{
    struct traced *traced = context;
    if (traced->is_ending)
        return;
    probe_kernel_follow(traced->kernel, pid, true);
    if (shares_memory && uprobes_go_by_memory(traced->kernel))
        return;
    g_autoptr(GError) error = nullptr;
    g_autoptr(GList) others =
        update(traced, pid, false, &error) ? g_hash_table_get_keys(traced->uprobes) : nullptr;
    for (const GList *other = others; other; other = other->next)
        update(traced, GPOINTER_TO_UINT(other->data), false, &error);
    if (error)
        g_ptr_array_add(traced->plan->notes, g_strdup(error->message));
}

/* nullptr if the process has none. */
static struct uprobes *take_uprobes(struct traced *traced, u32 pid)
{
    void *uprobes = nullptr;
    g_hash_table_remove(traced->headless, GUINT_TO_POINTER(pid));
    g_hash_table_steal_extended(traced->uprobes, GUINT_TO_POINTER(pid), nullptr, &uprobes);
    return uprobes;
}

static void take_end(void *context, u32 pid)
{
    struct traced *traced = context;
    probe_kernel_follow(traced->kernel, pid, false);
    struct uprobes *uprobes = take_uprobes(traced, pid);
    if (uprobes) {
        g_atomic_int_inc(&traced->removing);
        g_thread_pool_push(traced->removers, uprobes, nullptr);
    }
}

/* The old uprobes may still fire in the new program, so they are gone before that runs. */
static void take_new_leader(void *context, u32 pid)
{
    struct uprobes *uprobes = take_uprobes(context, pid);
    if (uprobes)
        uprobes_free(uprobes);
}

static bool take_summons(void *context, u32 tid)
{
    return probe_kernel_take_summons(((struct traced *)context)->kernel, tid);
}

/*
 * One that cannot be followed, as under a debugger, still gets the probes in what it has mapped
 * now.
 */
static bool add_running(struct traced *traced, u32 pid, GError **error)
{
    g_autoptr(GError) refusal = nullptr;
    if (follower_add(traced->follower, pid))
        probe_kernel_follow(traced->kernel, pid, true);
    else if (!access_fail_to_trace(&refusal, pid))
        g_ptr_array_add(traced->plan->notes,
                        g_strconcat("new children and libraries are not traced, because ",
                                    refusal->message, nullptr));
    update(traced, pid, true, error);
    return !*error;
}

struct traced *traced_new(struct plan *plan, struct probe_kernel *kernel,
                          const struct selection *selection, GError **error)
{
    owned(traced) traced = g_new(struct traced, 1);
    u32 child = selection->kind == SELECT_COMMAND ? g_array_index(selection->pids, u32, 0) : 0;
    struct follower_calls calls = {traced, take_new_code, take_end, take_new_leader, take_summons};
    *traced = (struct traced){plan,
                              kernel,
                              follower_new(&calls, child),
                              g_hash_table_new(nullptr, nullptr),
                              g_hash_table_new(nullptr, nullptr),
                              g_thread_pool_new(remove_uprobes, traced, REMOVERS, false, nullptr)};
    if (child)
        return follower_add(traced->follower, child) || access_fail_to_trace(error, child)
                   ? g_steal_pointer(&traced)
                   : nullptr;
    g_autoptr(GArray) pids = selection_list(selection);
    for (guint i = 0; i < pids->len; i++)
        if (!add_running(traced, g_array_index(pids, u32, i), error))
            return nullptr;
    return g_steal_pointer(&traced);
}

void traced_free(struct traced *traced)
{
    g_autoptr(GList) pids = g_hash_table_get_keys(traced->uprobes);
    for (const GList *each = pids; each; each = each->next)
        take_end(traced, GPOINTER_TO_UINT(each->data));
    /* No thread is summoned from here on. Those that have been are let go, and get nothing new. */
    traced->is_ending = true;
    do {
        follower_serve(traced->follower);
        g_usleep(200);
    } while (g_atomic_int_get(&traced->removing));
    g_thread_pool_free(traced->removers, false, true);
    follower_free(traced->follower);
    g_hash_table_unref(traced->uprobes);
    g_hash_table_unref(traced->headless);
    g_free(traced);
}

guint traced_count_others(const struct traced *traced, u32 pid)
{
    return g_hash_table_size(traced->uprobes) -
           g_hash_table_contains(traced->uprobes, GUINT_TO_POINTER(pid));
}

int traced_serve(struct traced *traced)
{
    return follower_serve(traced->follower);
}
