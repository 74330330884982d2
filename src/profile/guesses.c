#include "profile/guesses.h"

#include "base/clock.h"
#include "base/search.h"

u64 profile_guess_frequency(const struct profile *profile)
{
    enum {
        ENOUGH = 4096
    };
    g_autofree u64 *last = g_new0(u64, profile->threads.count);
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(u64));
    bool is_of_time = profile_is_of_time(profile);
    for (guint i = 0; i < profile->samples->len && gaps->len < ENOUGH; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->event != profile_sample(profile, 0)->event)
            continue;
        u64 before = last[sample->thread],
            gap = is_of_time ? sample->weight : sample->time - before;
        if (is_of_time || (before && sample->time > before))
            g_array_append_val(gaps, gap);
        last[sample->thread] = sample->time;
    }
    array_sort_by_address(gaps);
    u64 gap = gaps->len ? g_array_index(gaps, u64, gaps->len / 2) : 0;
    return gap ? (SECOND + gap / 2) / gap : 0;
}

/* Most distinct stacks are seen once or twice, so the lightest quarter shows one's weight. */
u64 profile_guess_quantum(const struct profile *profile)
{
    enum {
        FEWEST_LINES = 8,
        LIGHTEST_VALUE = 100000
    };
    guint count = profile->samples->len, light = 0;
    u64 weight = 0, samples = 0;
    for (guint i = 0; i < count && profile_sample(profile, i)->count; i++) {
        weight += profile_sample(profile, i)->weight;
        samples += profile_sample(profile, i)->count;
    }
    if (samples)
        return weight > samples ? weight / samples : 0;
    for (guint i = 0; i < count; i++)
        light += profile_sample(profile, i)->weight / profile->weight_scale < LIGHTEST_VALUE;
    if (count < FEWEST_LINES || light > count / 2)
        return 0;
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(u64));
    for (guint i = 0; i < count; i++)
        g_array_append_vals(weights, &profile_sample(profile, i)->weight, 1);
    array_sort_by_address(weights);
    return g_array_index(weights, u64, MAX(count / 4, light));
}
