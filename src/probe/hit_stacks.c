#include "probe/hit_stacks.h"

#include "engines/sideband.h"

enum {
    SIDEBAND_RING = 512 << 10
};

struct hit_stacks {
    struct profile *profile;
    struct pipeline *pipeline;
    struct sideband *sideband;
    u32 named; /* how many locations have been */
};

struct hit_stacks *hit_stacks_new(const struct selection *selection,
                                  const struct pipeline_options *options, GError **error)
{
    owned(hit_stacks) stacks = g_new0(struct hit_stacks, 1);
    stacks->profile = profile_new();
    stacks->pipeline = pipeline_new(stacks->profile, options);
    locator_prepare_libc(pipeline_locator(stacks->pipeline));
    stacks->sideband = sideband_open(selection, SIDEBAND_RING, error);
    return stacks->sideband ? g_steal_pointer(&stacks) : NULL;
}

void hit_stacks_free(struct hit_stacks *stacks)
{
    g_clear_pointer(&stacks->sideband, sideband_free);
    pipeline_free(stacks->pipeline);
    profile_free(stacks->profile);
    g_free(stacks);
}

void hit_stacks_tend(struct hit_stacks *stacks)
{
    sideband_drain(stacks->sideband);
}

u32 hit_stacks_walk(struct hit_stacks *stacks, const struct hit_record *record)
{
    const struct process *process = sideband_follow(stacks->sideband, record->pid, record->time);
    const struct span *spans = record->pieces;
    size_t first_size = spans[0].end - spans[0].start, second_size = spans[1].end - spans[1].start;
    struct stack_piece pieces[] = {{spans[0].start, {record->stack, first_size}},
                                   {spans[1].start, {record->stack + first_size, second_size}}};
    struct snapshot snapshot = {.registers.known = REGS_ALL,
                                .stack = {pieces, second_size ? 2 : 1}};
    memcpy(snapshot.registers.value, record->registers, sizeof record->registers);
    const struct walk *walk =
        pipeline_unwind(stacks->pipeline, process, &(struct raw_stack){.snapshot = &snapshot});
    u32 stack = pipeline_stack(stacks->pipeline, process, record->time, walk, NULL);
    if (stacks->named != stacks->profile->locations.count)
        locator_wait_for_names(pipeline_locator(stacks->pipeline));
    stacks->named = stacks->profile->locations.count;
    return stack;
}

const struct profile *hit_stacks_profile(const struct hit_stacks *stacks)
{
    return stacks->profile;
}
