#include "pipeline/namer.h"

#include <sys/resource.h>

enum {
    /* Low enough to give way to the target; an idle-class thread could wait for seconds. */
    NICENESS = 10
};

struct request {
    u32 location; /* 0 if only the symbols are to be read */
    const struct binary *binary;
    u64 address;
    const char *name; /* the answer */
};

struct namer {
    GThread *thread;
    pid_t thread_id;
    /* Arrays of requests go to the thread and come back answered. An empty one tells it to end. */
    GAsyncQueue *questions, *answers;
    GArray *unsent;
    guint outstanding;
    GHashTable *symbolizers; /* the thread's own */
};

static void answer(struct namer *namer, struct request *request)
{
    struct symbolizer *symbolizer = g_hash_table_lookup(namer->symbolizers, request->binary);
    if (!symbolizer) {
        symbolizer = symbolizer_new(&request->binary->sources);
        g_hash_table_insert(namer->symbolizers, (void *)request->binary, symbolizer);
    }
    if (request->location)
        request->name = symbolizer_name(symbolizer, request->address);
}

static void *work(void *context)
{
    struct namer *namer = context;
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    g_atomic_int_set(&namer->thread_id, gettid());
    for (;;) {
        g_autoptr(GArray) batch = g_async_queue_pop(namer->questions);
        if (!batch->len)
            return NULL;
        for (guint i = 0; i < batch->len; i++)
            answer(namer, &g_array_index(batch, struct request, i));
        g_async_queue_push(namer->answers, g_steal_pointer(&batch));
    }
}

static GArray *new_batch(void)
{
    return g_array_new(false, false, sizeof(struct request));
}

struct namer *namer_new(void)
{
    struct namer *namer = g_new(struct namer, 1);
    *namer = (struct namer){
        .questions = g_async_queue_new(),
        .answers = g_async_queue_new_full((GDestroyNotify)g_array_unref),
        .unsent = new_batch(),
        .symbolizers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbolizer_free),
    };
    return namer;
}

void namer_free(struct namer *namer)
{
    if (namer->thread) {
        g_async_queue_push(namer->questions, new_batch());
        g_thread_join(namer->thread);
    }
    g_async_queue_unref(namer->questions);
    g_async_queue_unref(namer->answers);
    g_array_unref(namer->unsent);
    g_hash_table_unref(namer->symbolizers);
    g_free(namer);
}

static void send_requests(struct namer *namer)
{
    if (!namer->unsent->len)
        return;
    if (!namer->thread)
        namer->thread = g_thread_new("wick-names", work, namer);
    g_async_queue_push(namer->questions, namer->unsent);
    namer->unsent = new_batch();
    namer->outstanding++;
}

void namer_request(struct namer *namer, u32 location, const struct binary *binary, u64 address)
{
    struct request request = {location, binary, address, NULL};
    g_array_append_val(namer->unsent, request);
}

void namer_prepare(struct namer *namer, const struct binary *binary)
{
    namer_request(namer, 0, binary, 0);
    send_requests(namer);
}

static void collect(struct namer *namer, struct profile *profile, void *(*pop)(GAsyncQueue *))
{
    send_requests(namer);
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
    pid_t thread_id = g_atomic_int_get(&namer->thread_id);
    if (thread_id)
        setpriority(PRIO_PROCESS, (id_t)thread_id, getpriority(PRIO_PROCESS, 0));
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
        name = g_strdup("[kernel]");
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
