#include "probe/calls.h"

enum {
    IDLE_THREADS_MAX = 4096,
    SMALLEST_STACK = 2048,
};

struct pairing {
    const struct plan *plan;
    trace_listener *listen;
    void *context;
    GHashTable *threads;
    guint next_sweep;
    u32 losses;
};

static void call_clear(void *call)
{
    g_free(((struct open_call *)call)->text);
}

static void thread_free(void *thread)
{
    g_array_unref(((struct traced_thread *)thread)->calls);
    g_free(thread);
}

struct pairing *pairing_new(const struct plan *plan, trace_listener *listen, void *context)
{
    struct pairing pairing = {plan, listen, context,
                              g_hash_table_new_full(NULL, NULL, NULL, thread_free),
                              IDLE_THREADS_MAX};
    return g_memdup2(&pairing, sizeof pairing);
}

void pairing_free(struct pairing *pairing)
{
    g_hash_table_unref(pairing->threads);
    g_free(pairing);
}

static gboolean is_idle(void *tid, void *thread, void *context)
{
    (void)tid, (void)context;
    return !((struct traced_thread *)thread)->calls->len;
}

static struct traced_thread *find_thread(struct pairing *pairing, const struct hit_record *record)
{
    struct traced_thread *thread =
        g_hash_table_lookup(pairing->threads, GUINT_TO_POINTER(record->tid));
    if (!thread || thread->task.pid != record->pid) {
        if (g_hash_table_size(pairing->threads) >= pairing->next_sweep) {
            g_hash_table_foreach_remove(pairing->threads, is_idle, NULL);
            pairing->next_sweep = 2 * g_hash_table_size(pairing->threads) + IDLE_THREADS_MAX;
        }
        struct task_status leader = {0};
        if (record->pid == record->tid || !tasks_read_status(record->pid, record->pid, &leader))
            memcpy(&leader.name, record->thread_name, sizeof leader.name);
        thread = g_new(struct traced_thread, 1);
        *thread = (struct traced_thread){{record->pid, record->tid, .process_name = leader.name},
                                         g_array_new(false, false, sizeof(struct open_call))};
        g_array_set_clear_func(thread->calls, call_clear);
        g_hash_table_insert(pairing->threads, GUINT_TO_POINTER(record->tid), thread);
    }
    memcpy(&thread->task.name, record->thread_name, sizeof thread->task.name);
    return thread;
}

static struct open_call *call_at(const struct traced_thread *thread, guint index)
{
    return &g_array_index(thread->calls, struct open_call, index);
}

static void tell(struct pairing *pairing, struct trace_event event, enum happening what,
                 struct open_call *call)
{
    event.what = what;
    event.call = call;
    pairing->listen(pairing->context, &event);
    event.thread->last_time = event.time;
}

/* Ends the calls that began by `event.time`, and whose places are in the span. */
static void unwind(struct pairing *pairing, struct trace_event event, struct span dead)
{
    struct traced_thread *thread = event.thread;
    u64 time = event.time;
    for (guint i = thread->calls->len; i-- > 0;) {
        if (!span_has(dead, call_at(thread, i)->sp) || call_at(thread, i)->start > time)
            continue;
        event.time = MAX(time, thread->last_time);
        tell(pairing, event, HAPPENED_UNWINDING, call_at(thread, i));
        g_array_remove_index(thread->calls, i);
    }
}

/* Calls that lie right below one that returns were on its stack, however they were left. */
static void take_return(struct pairing *pairing, struct trace_event event)
{
    struct traced_thread *thread = event.thread;
    u64 sp = event.record->sp, lowest = sp;
    guint count = thread->calls->len;
    while (count && !(call_at(thread, count - 1)->sp == sp &&
                      call_at(thread, count - 1)->function == event.site->function))
        count--;
    for (guint i = count; count && i < thread->calls->len; i++)
        lowest = lowest - call_at(thread, i)->sp < SMALLEST_STACK ? call_at(thread, i)->sp : lowest;
    if (lowest < sp)
        unwind(pairing, event, (struct span){lowest, sp});
    while (count && (count > thread->calls->len || call_at(thread, count - 1)->sp != sp))
        count--;
    if (count && call_at(thread, count - 1)->start <= thread->thrown_at)
        thread->thrown_from = 0;
    tell(pairing, event, HAPPENED_RETURN, count ? call_at(thread, count - 1) : NULL);
    if (count)
        g_array_remove_index(thread->calls, count - 1);
}

/* After a throw, the calls between there and the stack pointer are gone. A new call ends any in its
 * place. */
static void clear_the_way(struct pairing *pairing, struct trace_event event)
{
    struct traced_thread *thread = event.thread;
    u64 sp = event.record->sp, end = sp + !!(event.record->roles & (ROLE_ENTRY | ROLE_UNWINDER));
    if (thread->thrown_from && thread->thrown_from < end) {
        struct trace_event earlier = event;
        earlier.time = thread->thrown_at;
        unwind(pairing, earlier, (struct span){thread->thrown_from, end});
        thread->thrown_from = end;
    }
    if (end > sp && thread->calls->len && call_at(thread, thread->calls->len - 1)->sp <= sp &&
        (event.record->roles & ROLE_ENTRY))
        unwind(pairing, event, (struct span){sp, end});
}

void pairing_take(struct pairing *pairing, const struct hit_record *record)
{
    /* A call whose return was lost must not seem to have been unwound. */
    if ((s32)(record->losses - pairing->losses) > 0) {
        g_hash_table_remove_all(pairing->threads);
        pairing->losses = record->losses;
    }
    struct traced_thread *thread = find_thread(pairing, record);
    const struct probe_site *site = pairing->plan->sites->pdata[record->site];
    struct trace_event event = {
        .thread = thread, .site = site, .record = record, .time = record->time};
    clear_the_way(pairing, event);
    if (record->roles & ROLE_ENTRY) {
        struct open_call call = {site->function, record->sp, record->time, thread->calls->len};
        g_array_append_val(thread->calls, call);
        tell(pairing, event, HAPPENED_ENTRY, call_at(thread, call.depth));
        if (!site->function->has_returns)
            g_array_remove_index(thread->calls, call.depth);
    }
    if (record->roles & ROLE_UNWINDER) {
        thread->thrown_from = record->sp;
        thread->thrown_at = record->time;
    }
    if (record->roles & ROLE_PASS)
        tell(pairing, event, HAPPENED_OFFSET, NULL);
    if (record->roles & ROLE_RETURN)
        take_return(pairing, event);
}
