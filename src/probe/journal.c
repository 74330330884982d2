#include "probe/journal.h"

#include "base/clock.h"

enum {
    GOROUTINE_IDS = 1000000000
};

struct journal {
    struct profile *profile;
    u64 start_time;
    GHashTable *locations; /* by function */
    u32 calls;             /* the event, once there is one */
    struct task_label last_task;
    u32 last_thread;
};

struct journal *journal_new(struct profile *profile, u64 start_time)
{
    profile->facts.engine = profile_add_string(profile, "uprobes");
    profile->facts.frequency = SECOND; /* so that no view bridges a gap between two calls */
    return g_memdup2(&(struct journal){profile, start_time, g_hash_table_new(nullptr, nullptr)},
                     sizeof(struct journal));
}

void journal_free(struct journal *journal)
{
    g_hash_table_unref(journal->locations);
    g_free(journal);
}

/* Whatever is inlined there, the place is known by the function that was traced. */
static u32 add_location(struct profile *profile, const struct traced_function *function,
                        u64 address)
{
    const struct binary *binary = function->file->binary;
    struct module module = {MODULE_FILE, profile_add_string(profile, binary->sources.file.path)};
    module.identity = profile_add_string(profile, binary->identity);
    u32 location = profile_add_location(
        profile, (struct location){address, profile_add_module(profile, module), 0});
    if (!profile_frame_of(profile, location))
        profile_name_function(profile, location, function->name);
    return location;
}

/* A goroutine gets a track of its own, under an id that no thread can have. */
static u32 find_thread(struct journal *journal, const struct traced_thread *traced)
{
    struct profile *profile = journal->profile;
    struct task_label label = traced->task, *task = &label;
    if (traced->goroutine)
        label = (struct task_label){
            label.pid, GOROUTINE_IDS + traced->goroutine, {"goroutine"}, label.process_name};
    if (memcmp(task, &journal->last_task, sizeof *task) != 0) {
        struct thread thread = {task->pid, task->tid, profile_add_string(profile, task->name.text)};
        thread.process_name = profile_add_string(profile, task->process_name.text);
        journal->last_thread = profile_add_thread(profile, thread);
        journal->last_task = *task;
    }
    return journal->last_thread;
}

void journal_take(struct journal *journal, const struct trace_event *event)
{
    struct profile *profile = journal->profile;
    const struct traced_thread *thread = event->thread;
    guint open = thread->calls->len - (event->what == HAPPENED_ENTRY);
    u32 stack = open ? g_array_index(thread->calls, struct open_call, open - 1).stack : 0;
    if (stack && event->time > thread->last_time) {
        journal->calls = journal->calls ? journal->calls
                                        : profile_add_named_event(profile, "calls", "nanoseconds");
        struct sample sample = {{thread->last_time - journal->start_time},
                                event->time - thread->last_time,
                                stack,
                                find_thread(journal, thread),
                                journal->calls};
        g_array_append_val(profile->samples, sample);
    }
    if (event->what != HAPPENED_ENTRY)
        return;
    const struct traced_function *function = event->call->function;
    u32 location = GPOINTER_TO_UINT(g_hash_table_lookup(journal->locations, function));
    if (!location)
        g_hash_table_insert(
            journal->locations, (void *)function,
            GUINT_TO_POINTER(location = add_location(profile, function, function->address)));
    event->call->stack = profile_add_stack(profile, (struct stack){stack, location});
}

void journal_finish(struct journal *journal, const struct plan *plan,
                    const struct probe_kernel *kernel)
{
    struct profile *profile = journal->profile;
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct probe *probe = plan->probes->pdata[i];
        u64 count = probe->role == ROLE_PASS ? probe_kernel_count(kernel, probe) : 0;
        if (!count)
            continue;
        struct sample sample = {.weight = count,
                                .event = profile_add_named_event(profile, "hits", "hits")};
        sample.stack = profile_add_stack(
            profile, (struct stack){0, add_location(profile, probe->function, probe->address)});
        g_array_append_val(profile->samples, sample);
    }
}
