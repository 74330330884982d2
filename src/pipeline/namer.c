#include "pipeline/namer.h"

#include "base/clock.h"
#include "base/naming.h"

struct request {
    u32 location; /* 0 if only the symbols are to be read */
    const struct binary *binary;
    u64 address;
    guint frames_end; /* of its answer */
};

struct batch {
    GArray *requests, *frames;
    GPtrArray *notes;
    /* To be closed once the requests are answered. The frames' strings are the symbolizers'. */
    GPtrArray *binaries, *symbolizers;
};

struct namer {
    GThread *thread;
    /* Batches go to the thread and come back answered. An empty one tells it to end. */
    GAsyncQueue *questions, *answers;
    struct batch *unsent;
    guint outstanding;
    /* The thread's own. */
    GHashTable *symbolizers;
    GPtrArray *notes;
};

static struct batch *new_batch(void)
{
    struct batch *batch = g_new(struct batch, 1);
    *batch = (struct batch){g_array_new(false, false, sizeof(struct request)),
                            g_array_new(false, false, sizeof(struct source_frame)),
                            g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func((GDestroyNotify)binary_free),
                            g_ptr_array_new_with_free_func((GDestroyNotify)symbolizer_free)};
    return batch;
}

static bool is_empty(const struct batch *batch)
{
    return !batch->requests->len && !batch->binaries->len;
}

static void batch_free(void *pointer)
{
    struct batch *batch = pointer;
    g_array_unref(batch->requests);
    g_array_unref(batch->frames);
    g_ptr_array_unref(batch->notes);
    g_ptr_array_unref(batch->symbolizers);
    g_ptr_array_unref(batch->binaries);
    g_free(batch);
}

static void answer(struct namer *namer, struct request *request, GArray *frames)
{
    struct symbolizer *symbolizer = g_hash_table_lookup(namer->symbolizers, request->binary);
    if (!symbolizer) {
        symbolizer = symbolizer_new(&request->binary->sources, namer->notes);
        g_hash_table_insert(namer->symbolizers, (void *)request->binary, symbolizer);
    }
    if (request->location)
        symbolizer_describe(symbolizer, request->address, frames);
    else
        symbolizer_unpack(symbolizer);
    request->frames_end = frames->len;
}

static void *work(void *context)
{
    struct namer *namer = context;
    struct batch *batch = nullptr;
    while (!is_empty(batch = g_async_queue_pop(namer->questions))) {
        for (guint i = 0; i < batch->requests->len; i++)
            answer(namer, &g_array_index(batch->requests, struct request, i), batch->frames);
        void *symbolizer = nullptr;
        for (guint i = 0; i < batch->binaries->len; i++)
            if (g_hash_table_steal_extended(namer->symbolizers, batch->binaries->pdata[i], nullptr,
                                            &symbolizer))
                g_ptr_array_add(batch->symbolizers, symbolizer);
        move_notes(namer->notes, batch->notes);
        g_async_queue_push(namer->answers, batch);
    }
    batch_free(batch);
    return nullptr;
}

struct namer *namer_new(void)
{
    struct namer *namer = g_new(struct namer, 1);
    *namer = (struct namer){
        .questions = g_async_queue_new(),
        .answers = g_async_queue_new_full(batch_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .unsent = new_batch(),
        .symbolizers =
            g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)symbolizer_free),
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
    g_hash_table_unref(namer->symbolizers);
    batch_free(namer->unsent);
    g_ptr_array_unref(namer->notes);
    g_free(namer);
}

static void send_requests(struct namer *namer)
{
    if (is_empty(namer->unsent))
        return;
    if (!namer->thread)
        namer->thread = g_thread_new("wick-names", work, namer);
    g_async_queue_push(namer->questions, namer->unsent);
    namer->unsent = new_batch();
    namer->outstanding++;
}

void namer_request(struct namer *namer, u32 location, const struct binary *binary, u64 address)
{
    struct request request = {location, binary, address, 0};
    g_array_append_val(namer->unsent->requests, request);
}

void namer_prepare(struct namer *namer, const struct binary *binary)
{
    namer_request(namer, 0, binary, 0);
    send_requests(namer);
}

void namer_close(struct namer *namer, GPtrArray *binaries)
{
    g_ptr_array_extend_and_steal(namer->unsent->binaries, binaries);
}

static void store(struct profile *profile, struct batch *batch)
{
    for (guint i = 0, next = 0; i < batch->requests->len; i++) {
        const struct request *request = &g_array_index(batch->requests, struct request, i);
        u32 id = 0;
        for (; next < request->frames_end; next++) {
            const struct source_frame *source =
                &g_array_index(batch->frames, struct source_frame, next);
            struct frame frame = {profile_add_string(profile, source->name), 0, source->line, id};
            frame.file = source->file ? profile_add_string(profile, source->file) : 0;
            id = profile_add_frame(profile, frame);
        }
        if (id && id != profile_frame_of(profile, request->location))
            profile_name_location(profile, request->location, id);
    }
    profile_take_notes(profile, batch->notes);
}

bool namer_collect(struct namer *namer, struct profile *profile, u64 patience)
{
    send_requests(namer);
    for (u64 began = clock_now(); namer->outstanding; namer->outstanding--) {
        u64 left = patience - MIN(patience, clock_now() - began);
        struct batch *batch = left ? g_async_queue_timeout_pop(namer->answers, left / 1000)
                                   : g_async_queue_try_pop(namer->answers);
        if (!batch)
            return false;
        store(profile, batch);
        batch_free(batch);
    }
    return true;
}

void name_without_symbols(struct profile *profile, u32 location)
{
    const struct module *module = profile_module_of(profile, location);
    const char *path = profile_string(profile, module->path);
    g_autofree char *name = nullptr;
    switch (module->kind) {
    case MODULE_KERNEL:
    case MODULE_KERNEL_LOADED:
        name = g_strdup("[kernel]");
        break;
    case MODULE_GENERATED:
        name = g_strdup("[jit]");
        break;
    case MODULE_CUT:
    case MODULE_WAIT:
        (module->kind == MODULE_CUT ? profile_add_cut : profile_add_wait)(profile, path);
        if (profile_frame_of(profile, location))
            return;
        [[fallthrough]];
    default:
        name = name_by_address(path, profile_location(profile, location)->address);
    }
    profile_name_function(profile, location, name);
}
