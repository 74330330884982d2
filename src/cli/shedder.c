#include "cli/shedder.h"

#include "base/clock.h"
#include "profile/merge.h"

constexpr u64 NAMING_PATIENCE = 20 * MILLISECOND;

enum {
    THREADS_KEPT = 1 << 12,
    STACKS_KEPT = 1 << 18,
    LOCATIONS_KEPT = 1 << 14,
    /* Locations take far longer to find again than stacks do, so they stay for this many ticks. */
    RENEWAL_TICKS = 60000,
    SLOWEST_TICKS = 1000, /* a second */
};

static struct profile *profile_of(const struct shedder *shedder)
{
    return pipeline_profile(shedder->engine->pipeline);
}

static bool has_too_many_stacks(const struct shedder *shedder)
{
    return profile_of(shedder)->stacks.count > MAX(STACKS_KEPT, 2 * shedder->stacks_in_use);
}

static bool has_too_many_locations(const struct shedder *shedder)
{
    const struct profile *profile = profile_of(shedder);
    u64 interval = RENEWAL_TICKS * SECOND / MAX(profile->facts.frequency, SLOWEST_TICKS);
    return !shedder->keeps_locations && profile->locations.count > LOCATIONS_KEPT &&
           profile->facts.duration - shedder->last_renewal >= interval;
}

void shedder_prepare(struct shedder *shedder)
{
    shedder->is_named =
        (has_too_many_stacks(shedder) || has_too_many_locations(shedder)) &&
        locator_wait_for_names(pipeline_locator(shedder->engine->pipeline), NAMING_PATIENCE);
}

void shedder_close_files(struct shedder *shedder)
{
    locator_close_unused(pipeline_locator(shedder->engine->pipeline), shedder->engine->processes);
}

static void drop_threads(struct shedder *shedder, struct recording_writer *writer)
{
    if (writer)
        recording_drop_threads(writer);
    pipeline_drop_threads(shedder->engine->pipeline);
}

void shedder_drop_threads(struct shedder *shedder, struct recording_writer *writer)
{
    if (!shedder->keeps_threads && profile_of(shedder)->threads.count > THREADS_KEPT)
        drop_threads(shedder, writer);
}

static void drop_locations(struct shedder *shedder, struct recording_writer *writer)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    for (guint i = 0; i < shedder->quality->cuts->len; i++)
        g_ptr_array_add(reasons,
                        &g_array_index(shedder->quality->cuts, struct cut_count, i).reason);
    drop_threads(shedder, writer);
    if (writer)
        recording_drop_locations(writer);
    pipeline_drop_locations(shedder->engine->pipeline, reasons);
    shedder->last_renewal = profile_of(shedder)->facts.duration;
}

static void copy_stacks(struct profile *into, const struct profile *from, const GPtrArray *ids)
{
    owned(merger) merger = merger_new(into, from);
    for (guint i = 0; i < ids->len; i++)
        *(u32 *)ids->pdata[i] = merger_copy_stack(merger, *(u32 *)ids->pdata[i]);
}

void shedder_drop_stacks(struct shedder *shedder, struct recording_writer *writer, GPtrArray *held)
{
    bool renews = shedder->is_named && has_too_many_locations(shedder);
    if (!renews && !has_too_many_stacks(shedder))
        return;
    struct engine *engine = shedder->engine;
    if (engine->kind->list_stacks)
        engine->kind->list_stacks(engine, held);
    for (guint i = 0; i < shedder->quality->cuts->len; i++)
        g_ptr_array_add(held, &g_array_index(shedder->quality->cuts, struct cut_count, i).example);
    owned(profile) aside = profile_new();
    copy_stacks(aside, profile_of(shedder), held);

    if (writer)
        recording_drop_stacks(writer);
    pipeline_drop_stacks(engine->pipeline);
    quality_drop_stacks(shedder->quality);
    if (renews)
        drop_locations(shedder, writer);

    copy_stacks(profile_of(shedder), aside, held);
    shedder->stacks_in_use = aside->stacks.count;
}
