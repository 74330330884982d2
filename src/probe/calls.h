/*
 * Pairs the entries and returns in a stream of hits. A return has the stack pointer that its entry
 * had. Calls on other stacks, as of signal handlers and coroutines, stay open meanwhile. A
 * goroutine counts as a thread.
 */
#pragma once

#include "engines/bpf/spills.h"
#include "probe/plan.h"
#include "process/tasks.h"

struct open_call {
    const struct traced_function *function;
    u64 sp, start;
    u32 depth;
    /* For the listener's use. They start at zero. */
    char *text; /* is freed with the call */
    u32 stack;
    bool is_shown;
};

struct traced_thread {
    struct task_label task;
    GArray *calls; /* of struct open_call, the outermost first */
    u32 goroutine; /* a number of wick's own, or 0 */
    u64 last_time; /* of its last event */
    /* private */
    u64 key;
    GPtrArray *parked;          /* an array like `calls` for each coroutine that was left */
    u64 thrown_from, thrown_at; /* the stack pointer, or 0, and the time of a throw or longjmp */
};

/* That of a call which the thread would make now. */
static inline u32 traced_depth(const struct traced_thread *thread)
{
    const GArray *calls = thread->calls;
    return calls->len ? g_array_index(calls, struct open_call, calls->len - 1).depth + 1 : 0;
}

enum happening {
    HAPPENED_ENTRY,
    HAPPENED_OFFSET,
    HAPPENED_RETURN,
    HAPPENED_UNWINDING,
};

struct trace_event {
    enum happening what;
    struct traced_thread *thread; /* has the call already, or still */
    struct open_call *call; /* nullptr for an offset, and for a return whose entry was not seen */
    /* These two are the hit; for an unwinding, the one that showed it. */
    const struct probe_site *site;
    const struct hit_record *record;
    const struct spill *spill; /* may be nullptr */
    u64 time;
};

typedef void trace_listener(void *context, const struct trace_event *event);

/* Borrows `plan`. */
struct pairing *pairing_new(const struct plan *plan, trace_listener *listen, void *context);
DECLARE_DESTRUCTOR(pairing)

void pairing_take(struct pairing *pairing, const struct hit_record *record,
                  const struct spill *spill);
