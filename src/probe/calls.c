#include "probe/calls.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

enum {
    IDLE_THREADS_MAX = 4096,
    SMALLEST_STACK = 2048,
    PARKED_MAX = 1 << 16,
};

struct pairing {
    const struct plan *plan;
    trace_listener *listen;
    void *context;
    GHashTable *threads;
    guint next_sweep;
    u32 losses, goroutines;
};

static void call_clear(void *call)
{
    g_free(((struct open_call *)call)->text);
}

static void thread_free(void *thread)
{
    g_array_unref(((struct traced_thread *)thread)->calls);
    g_ptr_array_unref(((struct traced_thread *)thread)->parked);
    g_free(thread);
}

struct pairing *pairing_new(const struct plan *plan, trace_listener *listen, void *context)
{
    struct pairing pairing = {
        plan, listen, context,
        g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr, thread_free), IDLE_THREADS_MAX};
    return g_memdup2(&pairing, sizeof pairing);
}

void pairing_free(struct pairing *pairing)
{
    g_hash_table_unref(pairing->threads);
    g_free(pairing);
}

/* Or it has ended inside a call, long enough ago for all its hits to have come. */
static gboolean is_idle(void *, void *value, void *now)
{
    const struct traced_thread *thread = value;
    return (!thread->calls->len && !thread->parked->len) ||
           (!thread->goroutine && thread->last_time + 10 * SECOND < *(const u64 *)now &&
            kill((pid_t)thread->task.tid, 0) != 0 && errno == ESRCH);
}

static GArray *calls_new(void)
{
    GArray *calls = g_array_new(false, false, sizeof(struct open_call));
    g_array_set_clear_func(calls, call_clear);
    return calls;
}

static struct traced_thread *find_thread(struct pairing *pairing, const struct hit_record *record)
{
    u64 key = record->goroutine ? record->goroutine : record->tid;
    struct traced_thread *thread = g_hash_table_lookup(pairing->threads, &key);
    if (!thread || thread->task.pid != record->pid) {
        if (g_hash_table_size(pairing->threads) >= pairing->next_sweep) {
            g_hash_table_foreach_remove(pairing->threads, is_idle, &(u64){record->header.time});
            pairing->next_sweep = 2 * g_hash_table_size(pairing->threads) + IDLE_THREADS_MAX;
        }
        thread = g_new(struct traced_thread, 1);
        *thread = (struct traced_thread){
            {record->pid},
            calls_new(),
            record->goroutine ? ++pairing->goroutines : 0,
            .key = key,
            .parked = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
        g_hash_table_replace(pairing->threads, &thread->key, thread);
    }
    thread->task.tid = record->tid;
    memcpy(&thread->task.name, record->thread_name, sizeof thread->task.name);
    memcpy(&thread->task.process_name, record->process_name, sizeof thread->task.process_name);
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

/* 1 + the index of the call that the event ends, or 0. */
static guint find_call(const GArray *calls, const struct trace_event *event)
{
    guint count = calls->len;
    while (count &&
           !(g_array_index(calls, struct open_call, count - 1).sp == event->record->place &&
             g_array_index(calls, struct open_call, count - 1).function == event->site->function))
        count--;
    return count;
}

static void move_calls(GArray *from, guint first, GArray *to)
{
    g_array_append_vals(to, &g_array_index(from, struct open_call, first), from->len - first);
    for (guint i = first; i < from->len; i++)
        g_array_index(from, struct open_call, i).text = nullptr;
    g_array_set_size(from, first);
}

static guint resume_coroutine(struct traced_thread *thread, const struct trace_event *event)
{
    for (guint i = thread->parked->len; i-- > 0;) {
        if (find_call(thread->parked->pdata[i], event)) {
            move_calls(thread->parked->pdata[i], 0, thread->calls);
            g_ptr_array_remove_index(thread->parked, i);
            return find_call(thread->calls, event);
        }
    }
    return 0;
}

/*
 * Calls that lie right below one that returns were on its stack, however they were left. Any others
 * are a coroutine's.
 */
static void take_return(struct pairing *pairing, struct trace_event event)
{
    struct traced_thread *thread = event.thread;
    u64 sp = event.record->place, lowest = sp;
    guint count = find_call(thread->calls, &event);
    count = count ? count : resume_coroutine(thread, &event);
    if (!count) {
        tell(pairing, event, HAPPENED_RETURN, nullptr);
        return;
    }
    for (guint i = count; i < thread->calls->len; i++)
        lowest = lowest - call_at(thread, i)->sp < SMALLEST_STACK ? call_at(thread, i)->sp : lowest;
    if (lowest < sp) {
        unwind(pairing, event, (struct span){lowest, sp});
        count = find_call(thread->calls, &event);
    }
    if (call_at(thread, count - 1)->start <= thread->thrown_at)
        thread->thrown_from = 0;
    tell(pairing, event, HAPPENED_RETURN, call_at(thread, count - 1));
    if (count < thread->calls->len) {
        if (thread->parked->len == PARKED_MAX)
            g_ptr_array_remove_index(thread->parked, 0);
        g_ptr_array_add(thread->parked, calls_new());
        move_calls(thread->calls, count, thread->parked->pdata[thread->parked->len - 1]);
    }
    g_array_set_size(thread->calls, count - 1);
}

/*
 * After a throw, the calls between there and the stack pointer are gone. A new call ends any in its
 * place.
 */
static void clear_the_way(struct pairing *pairing, struct trace_event event)
{
    struct traced_thread *thread = event.thread;
    u64 sp = event.record->place, end = sp + !!(event.record->roles & (ROLE_ENTRY | ROLE_UNWINDER));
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

void pairing_take(struct pairing *pairing, const struct hit_record *record,
                  const struct spill *spill)
{
    /* A call whose return was lost, or came in a pause, must not seem to have been unwound. */
    if ((s32)(record->header.losses - pairing->losses) > 0) {
        g_hash_table_remove_all(pairing->threads);
        pairing->losses = record->header.losses;
    }
    struct traced_thread *thread = find_thread(pairing, record);
    const struct probe_site *site = pairing->plan->sites->pdata[record->site];
    struct trace_event event = {.thread = thread,
                                .site = site,
                                .record = record,
                                .spill = spill,
                                .time = record->header.time};
    clear_the_way(pairing, event);
    if (record->roles & ROLE_ENTRY) {
        struct open_call call = {site->function, record->place, record->header.time,
                                 traced_depth(thread)};
        guint index = thread->calls->len;
        g_array_append_val(thread->calls, call);
        tell(pairing, event, HAPPENED_ENTRY, call_at(thread, index));
        if (!site->function->has_returns)
            g_array_remove_index(thread->calls, index);
    }
    if (record->roles & ROLE_UNWINDER) {
        thread->thrown_from = record->place;
        thread->thrown_at = record->header.time;
    }
    if (record->roles & ROLE_PASS)
        tell(pairing, event, HAPPENED_OFFSET, nullptr);
    if (record->roles & ROLE_RETURN)
        take_return(pairing, event);
}
