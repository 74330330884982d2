#include "profile/quality.h"

struct quality *quality_new(void)
{
    struct quality *quality = g_new0(struct quality, 1);
    quality->cuts = g_array_new(false, false, sizeof(struct cut_count));
    quality->samples_of_stack = g_array_new(false, true, sizeof(u64));
    quality->cut_of_stack = g_array_new(false, true, sizeof(u32));
    return quality;
}

struct quality *quality_of(const struct profile *profile)
{
    struct quality *quality = quality_new();
    quality_add(quality, profile, 0);
    return quality;
}

void quality_free(struct quality *quality)
{
    g_array_unref(quality->cuts);
    g_array_unref(quality->samples_of_stack);
    g_array_unref(quality->cut_of_stack);
    g_free(quality);
}

static const struct module *module_of_stack(const struct profile *profile, u32 stack)
{
    return profile_module_of(profile, profile_stack(profile, stack)->location);
}

static bool is_cut(const struct profile *profile, u32 stack)
{
    return module_of_stack(profile, stack)->kind == MODULE_CUT;
}

static void classify_new_stacks(struct quality *quality, const struct profile *profile)
{
    u32 known = quality->cut_of_stack->len;
    g_array_set_size(quality->cut_of_stack, profile->stacks.count);
    g_array_set_size(quality->samples_of_stack, profile->stacks.count);
    u32 *cut_of = (u32 *)quality->cut_of_stack->data;
    for (u32 id = known; id < profile->stacks.count; id++) {
        u32 caller = profile_stack(profile, id)->caller, inherited = cut_of[caller];
        bool is_first =
            inherited ? inherited == caller && is_cut(profile, caller) : is_cut(profile, id);
        cut_of[id] = is_first ? id : inherited;
    }
}

static void count_cut(struct quality *quality, const struct profile *profile, u32 stack, u64 count)
{
    bool is_bare = is_cut(profile, stack);
    u32 reason =
        module_of_stack(profile, is_bare ? stack : profile_stack(profile, stack)->caller)->path;
    guint i = 0;
    while (i < quality->cuts->len &&
           g_array_index(quality->cuts, struct cut_count, i).reason != reason)
        i++;
    if (i == quality->cuts->len) {
        struct cut_count first = {reason, 0, is_bare ? 0 : stack};
        g_array_append_val(quality->cuts, first);
    }
    g_array_index(quality->cuts, struct cut_count, i).samples += count;
}

static int compare_cuts(const void *left, const void *right)
{
    const struct cut_count *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

static bool has_cuts(const struct profile *profile)
{
    for (u32 id = 1; id < profile->modules.count; id++)
        if (profile_module(profile, id)->kind == MODULE_CUT)
            return true;
    return false;
}

void quality_add(struct quality *quality, const struct profile *profile, guint first)
{
    /* Text can have millions of stacks, and says nothing of where its names came from. */
    bool needs_stacks = !profile->is_aggregate || has_cuts(profile);
    if (needs_stacks)
        classify_new_stacks(quality, profile);
    for (guint i = first; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        u32 cut = needs_stacks ? g_array_index(quality->cut_of_stack, u32, sample->stack) : 0;
        u64 count = profile_count_of(profile, sample);
        quality->samples += count;
        quality->listed += count;
        if (needs_stacks)
            g_array_index(quality->samples_of_stack, u64, sample->stack) += count;
        quality->weight += sample->weight;
        quality->complete_weight += cut ? 0 : sample->weight;
        quality->walked_in_kernel += sample->flags & SAMPLE_WALKED_IN_KERNEL ? 1 : 0;
        if (cut)
            count_cut(quality, profile, cut, count);
        else
            quality->complete += count;
    }
    g_array_sort(quality->cuts, compare_cuts);
}

void quality_drop_stacks(struct quality *quality)
{
    g_array_set_size(quality->samples_of_stack, 0);
    quality->listed = 0;
    g_array_set_size(quality->cut_of_stack, 0);
}

u64 quality_unsampled_time(const struct quality *quality, const struct profile *profile)
{
    bool is_of_cpu = g_str_equal(profile_string(profile, profile_main_event(profile)->name), "cpu");
    return is_of_cpu ? profile->facts.cpu_time - MIN(profile->facts.cpu_time, quality->weight) : 0;
}
