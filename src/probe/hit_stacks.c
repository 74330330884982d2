#include "probe/hit_stacks.h"

#include "base/clock.h"
#include "engines/sideband.h"

struct hit_stacks {
    struct profile *profile;
    struct pipeline *pipeline;
    struct sideband *sideband;
    u32 named; /* how many locations have been named */
};

struct hit_stacks *hit_stacks_new(const struct selection *selection,
                                  const struct pipeline_options *options, GError **error)
{
    owned(hit_stacks) stacks = g_new0(struct hit_stacks, 1);
    stacks->profile = profile_new();
    stacks->pipeline = pipeline_new(stacks->profile, options);
    locator_prepare_libc(pipeline_locator(stacks->pipeline));
    stacks->sideband = sideband_open(selection, SIDEBAND_RING, error);
    return stacks->sideband ? g_steal_pointer(&stacks) : nullptr;
}

void hit_stacks_free(struct hit_stacks *stacks)
{
    g_clear_pointer(&stacks->sideband, sideband_free);
    pipeline_free(stacks->pipeline);
    profile_free(stacks->profile);
    g_free(stacks);
}

void hit_stacks_tend(struct hit_stacks *stacks, u64 drained_until)
{
    sideband_catch_up(stacks->sideband, drained_until);
}

u32 hit_stacks_walk(struct hit_stacks *stacks, const struct hit_record *record,
                    const struct spill *spill)
{
    if (!spill)
        return pipeline_missing_stack(stacks->pipeline, CUT_BUFFER_FULL);
    u64 time = record->header.time;
    const struct process *process = sideband_follow(stacks->sideband, record->pid, time);
    u32 stack = pipeline_stack(stacks->pipeline, process, time,
                               spill_unwind(spill, stacks->pipeline, process), nullptr);
    if (stacks->named != stacks->profile->locations.count)
        locator_wait_for_names(pipeline_locator(stacks->pipeline), FOR_EVER);
    stacks->named = stacks->profile->locations.count;
    return stack;
}

const struct profile *hit_stacks_profile(const struct hit_stacks *stacks)
{
    return stacks->profile;
}
