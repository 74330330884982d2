#include "views/page/tables.h"

#include "profile/calltree.h"

/* Where a location's sites lie in a list, innermost first. */
struct chain {
    u32 first, count;
};

static u32 add_string(struct page_tables *tables, u32 id)
{
    return intern_add(&tables->strings, id);
}

static struct chain add_chain(struct page_tables *tables, GArray *sites, u32 location)
{
    const struct profile *profile = tables->profile;
    const struct module *module = profile_module_of(profile, location);
    struct page_function function = {.kind = node_kind_of(profile, module)};
    if (function.kind != NODE_WAIT && function.kind != NODE_CUT)
        function.module = add_string(tables, module->path);

    u32 first = sites->len, id = profile_frame_of(profile, location);
    do {
        const struct frame *frame = profile_frame(profile, id);
        function.name = add_string(tables, frame->name);
        struct page_site site = {.function = intern_add(&tables->functions, function),
                                 .file = add_string(tables, frame->file),
                                 .line = frame->line,
                                 .is_inlined =
                                     frame->inlined_into || function.kind == NODE_INLINED};
        u32 site_id = intern_add(&tables->sites, site);
        g_array_append_val(sites, site_id);
        id = frame->inlined_into;
    } while (id);
    return (struct chain){first, sites->len - first};
}

static bool *find_used_stacks(const struct profile *profile)
{
    bool *is_used = g_new0(bool, profile->stacks.count);
    for (guint i = 0; i < profile->samples->len; i++)
        is_used[profile_sample(profile, i)->stack] = true;
    for (u32 id = profile->stacks.count - 1; id; id--)
        is_used[profile_stack(profile, id)->caller] |= is_used[id];
    return is_used;
}

/* Returns the page's id for each of the profile's. */
static u32 *add_stacks(struct page_tables *tables)
{
    const struct profile *profile = tables->profile;
    g_autofree bool *is_used = find_used_stacks(profile);
    g_autofree struct chain *chains = g_new0(struct chain, profile->locations.count);
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(u32));
    u32 *ids = g_new0(u32, profile->stacks.count);
    for (u32 id = 1; id < profile->stacks.count; id++) {
        if (!is_used[id])
            continue;
        const struct stack *stack = profile_stack(profile, id);
        struct chain *chain = &chains[stack->location];
        if (!chain->count)
            *chain = add_chain(tables, sites, stack->location);
        ids[id] = ids[stack->caller];
        for (u32 i = chain->first + chain->count; i-- > chain->first;)
            ids[id] = pairs_add(&tables->stacks, ids[id], g_array_index(sites, u32, i));
    }
    return ids;
}

static u32 add_thread(struct page_tables *tables, const struct thread *thread)
{
    struct page_function label = {.name = add_string(tables, thread->name), .kind = NODE_THREAD};
    struct page_site site = {.function = intern_add(&tables->functions, label)};
    struct page_thread entry = {thread->pid, thread->tid, add_string(tables, thread->process_name),
                                intern_add(&tables->sites, site)};
    return intern_add(&tables->threads, entry);
}

static int compare_samples(const void *left, const void *right, void *context)
{
    const struct sample *a = left, *b = right;
    const struct page_thread *threads = context;
    const struct page_thread *of_a = &threads[a->thread], *of_b = &threads[b->thread];
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    if (of_a->pid != of_b->pid)
        return of_a->pid < of_b->pid ? -1 : 1;
    if (of_a->tid != of_b->tid)
        return of_a->tid < of_b->tid ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static void add_samples(struct page_tables *tables)
{
    const struct profile *profile = tables->profile;
    g_autofree u32 *stack_ids = add_stacks(tables);
    g_autofree u32 *thread_ids = g_new0(u32, profile->threads.count);
    tables->samples = g_array_copy(profile->samples);
    for (guint i = 0; i < tables->samples->len; i++) {
        struct sample *sample = &g_array_index(tables->samples, struct sample, i);
        if (!thread_ids[sample->thread])
            thread_ids[sample->thread] =
                add_thread(tables, profile_thread(profile, sample->thread));
        sample->thread = thread_ids[sample->thread];
        sample->stack = stack_ids[sample->stack];
        if (profile->is_aggregate) /* its count must not pass for a time */
            sample->time = 0;
    }
    /* The sort is stable, so samples without times keep their order. */
    g_array_sort_with_data(tables->samples, compare_samples, tables->threads.keys);
}

struct page_tables *page_tables_new(const struct profile *profile)
{
    struct page_tables *tables = g_new0(struct page_tables, 1);
    tables->profile = profile;
    intern_init(&tables->strings, sizeof(u32));
    intern_init(&tables->functions, sizeof(struct page_function));
    intern_init(&tables->sites, sizeof(struct page_site));
    pairs_init(&tables->stacks);
    intern_init(&tables->threads, sizeof(struct page_thread));
    add_samples(tables);
    return tables;
}

void page_tables_free(struct page_tables *tables)
{
    intern_clear(&tables->strings);
    intern_clear(&tables->functions);
    intern_clear(&tables->sites);
    pairs_clear(&tables->stacks);
    intern_clear(&tables->threads);
    g_array_unref(tables->samples);
    g_free(tables);
}
