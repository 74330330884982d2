#include "engines/ptrace/roster.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"

constexpr u64 ACTIVE_FOR = SECOND;
/* Processes can be moved into a cgroup, and threads can slip through a count of them. */
constexpr u64 CENSUS_INTERVAL = 250 * MILLISECOND;

enum {
    IDLE_POLLS = 32,     /* in each round */
    THOROUGH_ROUNDS = 4, /* one in this many is */
};

struct family {
    u32 pid;
    struct task_name name;
    u32 known_threads, counted_threads;
    bool has_run; /* since the last census */
};

struct roster {
    const struct selection *selection;
    struct processes *processes;
    GHashTable *families, *by_tid;
    GPtrArray *members;
    u64 round, next_census;
};

static void add_threads(struct roster *roster, struct family *family)
{
    g_autoptr(GArray) threads = tasks_list_threads(family->pid);
    for (guint i = 0; i < threads->len; i++) {
        u32 tid = g_array_index(threads, u32, i);
        if (roster_find(roster, tid))
            continue;
        struct member *member = g_new0(struct member, 1);
        member->task = (struct task_label){family->pid, tid};
        g_hash_table_insert(roster->by_tid, GUINT_TO_POINTER(tid), member);
        g_ptr_array_add(roster->members, member);
        family->known_threads++;
    }
    family->counted_threads = threads->len;
    if (!family->known_threads)
        g_hash_table_remove(roster->families, GUINT_TO_POINTER(family->pid));
}

static struct family *find_family(const struct roster *roster, u32 pid)
{
    return g_hash_table_lookup(roster->families, GUINT_TO_POINTER(pid));
}

static void add_process(struct roster *roster, u32 pid)
{
    struct task_status status;
    if (find_family(roster, pid) || pid == (u32)getpid() || !tasks_read_status(pid, pid, &status) ||
        (task_has_ended(&status) && status.thread_count <= 1))
        return;
    struct family *family = g_memdup2(&(struct family){pid, status.name}, sizeof *family);
    g_hash_table_insert(roster->families, GUINT_TO_POINTER(pid), family);
    add_threads(roster, family);
}

static void add_processes(struct roster *roster, GArray *pids)
{
    for (guint i = 0; i < pids->len; i++)
        add_process(roster, g_array_index(pids, u32, i));
}

struct roster *roster_new(const struct selection *selection, struct processes *processes)
{
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        selection, processes, g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
        g_hash_table_new(nullptr, nullptr), g_ptr_array_new_with_free_func(g_free)};
    if (selection->kind == SELECT_COMMAND)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(GArray) pids = selection_list(selection);
    add_processes(roster, pids);
    return roster;
}

void roster_free(struct roster *roster)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_hash_table_unref(roster->families);
    g_hash_table_unref(roster->by_tid);
    g_ptr_array_unref(roster->members);
    g_free(roster);
}

struct member *roster_find(const struct roster *roster, u32 tid)
{
    return g_hash_table_lookup(roster->by_tid, GUINT_TO_POINTER(tid));
}

static bool is_helper_of_wick(u32 pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/exe", pid);
    struct stat own, other;
    return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
           own.st_ino == other.st_ino && own.st_dev == other.st_dev;
}

static void adopt_orphans(struct roster *roster)
{
    g_autoptr(GArray) children = tasks_list_children((u32)getpid(), (u32)getpid());
    for (guint i = 0; i < children->len; i++) {
        u32 pid = g_array_index(children, u32, i);
        if (pid != g_array_index(roster->selection->pids, u32, 0) && !find_family(roster, pid) &&
            !is_helper_of_wick(pid) && waitpid((pid_t)pid, nullptr, WNOHANG) == 0)
            add_process(roster, pid);
    }
}

static gboolean is_elsewhere(void *pid, void *, void *members)
{
    return !g_hash_table_contains(members, pid);
}

static void count_cgroup(struct roster *roster)
{
    g_autoptr(GArray) pids = selection_list(roster->selection);
    g_autoptr(GHashTable) members = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < pids->len; i++)
        g_hash_table_add(members, GUINT_TO_POINTER(g_array_index(pids, u32, i)));
    g_hash_table_foreach_remove(roster->families, is_elsewhere, members);
    add_processes(roster, pids);
}

static void take_census(struct roster *roster)
{
    if (roster->selection->kind == SELECT_CGROUP)
        count_cgroup(roster);
    g_autoptr(GList) families = g_hash_table_get_values(roster->families);
    for (const GList *each = families; each; each = each->next) {
        struct family *family = each->data;
        bool has_run = family->has_run;
        family->has_run = false;
        if (has_run)
            add_threads(roster, family);
    }
}

/* A running thread's times move only at the kernel's ticks, so among few it is always asked. */
static bool is_crowded(const struct roster *roster)
{
    return roster->members->len > IDLE_POLLS && roster->round % THOROUGH_ROUNDS;
}

/* The times come first: if they are still the same at the next poll, so is all the rest. */
static bool refresh(struct roster *roster, struct member *member, struct family *family, u64 now)
{
    struct task_label *task = &member->task;
    struct task_times times;
    if (!tasks_read_times(task->pid, task->tid, &times))
        return false;
    if (member->state && times.turns == member->times.turns &&
        (member->state != 'R' || (times.running == member->times.running && is_crowded(roster))))
        return true;
    struct task_status status;
    if (!tasks_read_status(task->pid, task->tid, &status))
        return false;
    member->times = times;
    if (task_has_ended(&status) && (task->pid != task->tid || status.thread_count <= 1))
        return false;
    member->last_active = member->state || roster->round > 1 || status.state == 'R' ? now : 0;
    member->state = status.state;
    if (task->pid == task->tid) {
        family->name = status.name;
        if (status.first_sp && status.first_sp != member->first_sp)
            processes_restart(roster->processes, task->pid);
        member->first_sp = status.first_sp;
    }
    task->name = status.name;
    task->process_name = family->name;
    family->has_run = true;
    if (status.thread_count != family->counted_threads)
        add_threads(roster, family);
    g_autoptr(GArray) children = tasks_list_children(task->pid, task->tid);
    add_processes(roster, children);
    return true;
}

/* Another thread may have taken its place in the count, so its process is added to `bereaved`. */
static void remove_member(struct roster *roster, guint index, struct family *family,
                          GArray *bereaved)
{
    const struct member *member = roster->members->pdata[index];
    g_hash_table_remove(roster->by_tid, GUINT_TO_POINTER(member->task.tid));
    g_ptr_array_remove_index_fast(roster->members, index);
    if (!family)
        return;
    if (family->counted_threads)
        g_array_append_val(bereaved, family->pid);
    family->counted_threads = 0;
    if (--family->known_threads == 0)
        g_hash_table_remove(roster->families, GUINT_TO_POINTER(family->pid));
}

struct round {
    u64 time, stride;
    member_visitor *visit;
    void *context;
    GArray *bereaved;
};

static void poll_from(struct roster *roster, guint first, const struct round *round)
{
    for (guint i = first; i < roster->members->len;) {
        struct member *member = roster->members->pdata[i];
        struct family *family = find_family(roster, member->task.pid);
        bool is_due = !member->state || round->time - member->last_active < ACTIVE_FOR ||
                      (roster->round + i) % round->stride == 0;
        if (!family || (is_due && !refresh(roster, member, family, round->time)))
            member->state = 'X';
        if (is_due || !family)
            round->visit(round->context, member);
        if (member->state == 'X')
            remove_member(roster, i, family, round->bereaved);
        else
            i++;
    }
}

void roster_poll(struct roster *roster, bool takes_all, member_visitor *visit, void *context)
{
    g_autoptr(GArray) bereaved = g_array_new(false, false, sizeof(u32));
    struct round round = {clock_now(), takes_all ? 1 : roster->members->len / IDLE_POLLS + 1, visit,
                          context, bereaved};
    roster->round++;
    if (round.time >= roster->next_census) {
        take_census(roster);
        roster->next_census = round.time + CENSUS_INTERVAL;
    }
    if (roster->selection->kind == SELECT_COMMAND &&
        (takes_all || roster->round % THOROUGH_ROUNDS == 0))
        adopt_orphans(roster);
    poll_from(roster, 0, &round);

    guint polled = roster->members->len;
    for (guint i = 0; i < bereaved->len; i++) {
        u32 pid = g_array_index(bereaved, u32, i);
        struct family *family = find_family(roster, pid);
        if (family)
            add_threads(roster, family);
        else
            add_process(roster, pid);
    }
    poll_from(roster, polled, &round);
}

void roster_each(struct roster *roster, member_visitor *visit, void *context)
{
    for (guint i = 0; i < roster->members->len; i++)
        visit(context, roster->members->pdata[i]);
}
