#include "pipeline/namer.h"

#include <sys/resource.h>

#include "symbols/kallsyms.h"

enum {
    /* Low enough to give way to the target; an idle-class thread could wait for seconds. */
    NICENESS = 10
};

#define KERNEL_NAME "[kernel]"

struct request {
    u32 location; /* 0 if only the symbols are to be read */
    const struct binary *binary;
    u64 address;
    const char *name; /* the answer */
};

/* A thread, and the arrays of requests on their way to it. An empty array tells it to end. */
struct worker {
    GThread *thread;
    pid_t thread_id;
    GAsyncQueue *inbox, *outbox;
    GArray *unsent;
    /* The thread's own. */
    GHashTable *symbolizers;
    struct kallsyms *kallsyms;
    GStringChunk *kernel_names;
};

enum {
    USER_WORKER,
    KERNEL_WORKER,
    WORKER_COUNT
};

struct namer {
    struct worker workers[WORKER_COUNT];
    GAsyncQueue *answers;
    guint outstanding;
};

static void answer_in_kernel(struct worker *worker, struct request *request)
{
    if (!worker->kallsyms)
        worker->kallsyms = kallsyms_new();
    const char *name = request->location ? kallsyms_name(worker->kallsyms, request->address) : NULL;
    request->name = name ? g_string_chunk_insert_const(worker->kernel_names, name) : KERNEL_NAME;
}

static void answer_in_binary(struct worker *worker, struct request *request)
{
    struct symbolizer *symbolizer = g_hash_table_lookup(worker->symbolizers, request->binary);
    if (!symbolizer) {
        symbolizer = symbolizer_new(&request->binary->sources);
        g_hash_table_insert(worker->symbolizers, (void *)request->binary, symbolizer);
    }
    if (request->location)
        request->name = symbolizer_name(symbolizer, request->address);
}

static void *work(void *context)
{
    struct worker *worker = context;
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    g_atomic_int_set(&worker->thread_id, gettid());
    for (;;) {
        g_autoptr(GArray) batch = g_async_queue_pop(worker->inbox);
        if (!batch->len)
            return NULL;
        if (worker->kallsyms)
            kallsyms_expire(worker->kallsyms);
        for (guint i = 0; i < batch->len; i++) {
            struct request *request = &g_array_index(batch, struct request, i);
            (request->binary ? answer_in_binary : answer_in_kernel)(worker, request);
        }
        g_async_queue_push(worker->outbox, g_steal_pointer(&batch));
    }
}

static GArray *new_batch(void)
{
    return g_array_new(false, false, sizeof(struct request));
}

static void send_requests(struct namer *namer, struct worker *worker)
{
    if (!worker->unsent->len)
        return;
    if (!worker->thread)
        worker->thread = g_thread_new("wick-names", work, worker);
    g_async_queue_push(worker->inbox, worker->unsent);
    worker->unsent = new_batch();
    namer->outstanding++;
}

static struct worker *worker_for(struct namer *namer, const struct binary *binary)
{
    return &namer->workers[binary ? USER_WORKER : KERNEL_WORKER];
}

void namer_request(struct namer *namer, u32 location, const struct binary *binary, u64 address)
{
    struct request request = {location, binary, address, NULL};
    g_array_append_val(worker_for(namer, binary)->unsent, request);
}

void namer_prepare(struct namer *namer, const struct binary *binary)
{
    namer_request(namer, 0, binary, 0);
    send_requests(namer, worker_for(namer, binary));
}

struct namer *namer_new(bool expects_kernel)
{
    struct namer *namer = g_new0(struct namer, 1);
    namer->answers = g_async_queue_new_full((GDestroyNotify)g_array_unref);
    for (int i = 0; i < WORKER_COUNT; i++)
        namer->workers[i] = (struct worker){
            .inbox = g_async_queue_new(),
            .outbox = namer->answers,
            .unsent = new_batch(),
            .symbolizers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbolizer_free),
            .kernel_names = g_string_chunk_new(4096),
        };
    if (expects_kernel)
        namer_prepare(namer, NULL);
    return namer;
}

void namer_free(struct namer *namer)
{
    for (struct worker *worker = namer->workers; worker < namer->workers + WORKER_COUNT; worker++) {
        if (worker->thread) {
            g_async_queue_push(worker->inbox, new_batch());
            g_thread_join(worker->thread);
        }
        g_async_queue_unref(worker->inbox);
        g_array_unref(worker->unsent);
        g_hash_table_unref(worker->symbolizers);
        g_clear_pointer(&worker->kallsyms, kallsyms_free);
        g_string_chunk_free(worker->kernel_names);
    }
    g_async_queue_unref(namer->answers);
    g_free(namer);
}

static void collect(struct namer *namer, struct profile *profile, void *(*pop)(GAsyncQueue *))
{
    for (int i = 0; i < WORKER_COUNT; i++)
        send_requests(namer, &namer->workers[i]);
    for (GArray *batch; namer->outstanding && (batch = pop(namer->answers)); namer->outstanding--) {
        for (guint i = 0; i < batch->len; i++) {
            const struct request *request = &g_array_index(batch, struct request, i);
            if (request->location)
                profile_name_function(profile, request->location, request->name);
        }
        g_array_unref(batch);
    }
}

void namer_exchange(struct namer *namer, struct profile *profile)
{
    collect(namer, profile, g_async_queue_try_pop);
}

void namer_finish(struct namer *namer, struct profile *profile)
{
    /* Someone is waiting now. This takes a privilege, without which it is merely slower. */
    for (int i = 0; i < WORKER_COUNT; i++) {
        pid_t thread_id = g_atomic_int_get(&namer->workers[i].thread_id);
        if (thread_id)
            setpriority(PRIO_PROCESS, (id_t)thread_id, getpriority(PRIO_PROCESS, 0));
    }
    collect(namer, profile, g_async_queue_pop);
}

void name_without_symbols(struct profile *profile, u32 location)
{
    const struct module *module = profile_module_of(profile, location);
    const char *path = profile_string(profile, module->path);
    g_autofree char *name = NULL;
    switch (module->kind) {
    case MODULE_KERNEL:
    case MODULE_KERNEL_LOADED:
        name = g_strdup(KERNEL_NAME);
        break;
    case MODULE_GENERATED:
        name = g_strdup("[jit]");
        break;
    case MODULE_CUT:
        profile_add_cut(profile, path);
        if (profile_frame_of(profile, location))
            return;
        G_GNUC_FALLTHROUGH;
    default:
        name = name_by_address(path, profile_location(profile, location)->address);
    }
    profile_name_function(profile, location, name);
}
