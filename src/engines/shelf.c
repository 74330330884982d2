#include "engines/shelf.h"

#include <sys/resource.h>

struct item {
    int fd;
    u32 tag;
};

struct errand {
    shelf_visitor *visit; /* nullptr tells the keeper to end */
    void *context;
};

struct keeper {
    GArray *items;
    const GArray *shared;
    GThread *thread;
    GAsyncQueue *errands, *replies;
};

struct shelf {
    GArray *items; /* in wick's own table */
    GArray *shared;
    guint batch_size;
    GPtrArray *keepers;
};

static void visit_items(const GArray *items, const struct errand *errand)
{
    for (guint i = 0; i < items->len; i++)
        errand->visit(errand->context, g_array_index(items, struct item, i).fd,
                      g_array_index(items, struct item, i).tag);
}

static void close_item(void *, int fd, u32)
{
    close(fd);
}

static int compare_items(const void *left, const void *right)
{
    return ((const struct item *)left)->fd - ((const struct item *)right)->fd;
}

static void take_own_table(const struct keeper *keeper)
{
    g_autoptr(GArray) items = g_array_copy(keeper->items);
    g_array_append_vals(items, keeper->shared->data, keeper->shared->len);
    g_array_sort(items, compare_items);
    /* The first call gives this thread its own copy of the table. */
    unsigned next = 0;
    for (guint i = 0; i <= items->len; i++) {
        unsigned kept = i < items->len ? g_array_index(items, struct item, i).fd : ~0U;
        if (next < kept)
            close_range(next, kept - 1, CLOSE_RANGE_UNSHARE);
        next = kept + 1;
    }
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    take_own_table(keeper);
    for (;;) {
        g_async_queue_push(keeper->replies, keeper);
        const struct errand *errand = g_async_queue_pop(keeper->errands);
        if (!errand->visit)
            break;
        visit_items(keeper->items, errand);
    }
    /* A join can return before the kernel has closed a thread's descriptors. */
    visit_items(keeper->items, &(struct errand){close_item});
    return nullptr;
}

static void keeper_free(void *pointer)
{
    struct keeper *keeper = pointer;
    struct errand end = {};
    g_async_queue_push(keeper->errands, &end);
    g_thread_join(keeper->thread);
    g_async_queue_unref(keeper->errands);
    g_async_queue_unref(keeper->replies);
    g_array_unref(keeper->items);
    g_free(keeper);
}

struct shelf *shelf_new(void)
{
    struct rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct shelf *shelf = g_new(struct shelf, 1);
    /* The rest of the table is for another shelf, and for the files that are sampled. */
    *shelf = (struct shelf){g_array_new(false, false, sizeof(struct item)),
                            g_array_new(false, false, sizeof(struct item)),
                            (guint)CLAMP(limit.rlim_cur / 4, 1, G_MAXINT),
                            g_ptr_array_new_with_free_func(keeper_free)};
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    visit_items(shelf->items, &(struct errand){close_item});
    g_array_unref(shelf->items);
    g_ptr_array_unref(shelf->keepers);
    g_array_unref(shelf->shared);
    g_free(shelf);
}

void shelf_share(struct shelf *shelf, int fd)
{
    struct item item = {fd};
    g_array_append_val(shelf->shared, item);
}

void shelf_add(struct shelf *shelf, int fd, u32 tag)
{
    struct item item = {fd, tag};
    if (g_array_append_val(shelf->items, item)->len < shelf->batch_size)
        return;
    struct keeper *keeper = g_new(struct keeper, 1);
    *keeper = (struct keeper){shelf->items, shelf->shared, nullptr, g_async_queue_new(),
                              g_async_queue_new()};
    keeper->thread = g_thread_new("wick-shelf", keep, keeper);
    g_async_queue_pop(keeper->replies);
    g_ptr_array_add(shelf->keepers, keeper);
    visit_items(shelf->items, &(struct errand){close_item});
    shelf->items = g_array_new(false, false, sizeof(struct item));
}

void shelf_each(struct shelf *shelf, shelf_visitor *visit, void *context)
{
    struct errand errand = {visit, context};
    visit_items(shelf->items, &errand);
    for (guint i = 0; i < shelf->keepers->len; i++) {
        const struct keeper *keeper = shelf->keepers->pdata[i];
        g_async_queue_push(keeper->errands, &errand);
        g_async_queue_pop(keeper->replies);
    }
}
