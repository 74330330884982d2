#include "profile/filter.h"

#include "base/naming.h"

enum {
    HAS_FOCUS = 1,
    HAS_IGNORED = 2,
    IS_KNOWN = 4,
};

struct sieve {
    const struct filter *filter;
    const struct profile *profile;
    u8 *marks_of_name;
};

void filter_clear(struct filter *filter)
{
    g_free(filter->event);
    g_strfreev(filter->threads);
    g_strfreev(filter->processes);
    g_clear_pointer(&filter->focus, g_regex_unref);
    g_clear_pointer(&filter->ignore, g_regex_unref);
}

static bool narrows_samples(const struct filter *filter)
{
    return filter->threads || filter->processes || filter->focus || filter->ignore ||
           filter->time.end;
}

bool filter_is_set(const struct filter *filter)
{
    return filter->event || narrows_samples(filter);
}

static const char *event_name(const struct profile *profile, u32 event)
{
    return profile_string(profile, profile_event(profile, event)->name);
}

bool filter_check(const struct filter *filter, const struct profile *profile, GError **error)
{
    if (profile->is_aggregate && filter->time.end)
        return fail(error, "--time needs samples with their times, and this file has only sums");
    if (profile->is_aggregate && profile->threads.count == 1 &&
        (filter->threads || filter->processes))
        return fail(error, "this file has no threads or processes: where a first frame names "
                           "one, use --focus");
    g_autoptr(GString) names = g_string_new(nullptr);
    for (u32 id = 1; filter->event && id < profile->events.count; id++) {
        if (g_str_equal(event_name(profile, id), filter->event))
            return true;
        g_string_append_printf(names, "%s%s", id > 1 ? ", " : "", event_name(profile, id));
    }
    return !filter->event || fail(error, "there is no event %s: it has %s", filter->event,
                                  names->len ? names->str : "none");
}

static bool is_chosen(char **choices, u32 id, const char *name)
{
    g_autofree char *number = g_strdup_printf("%u", id);
    for (char **choice = choices; *choice; choice++) {
        g_auto(GStrv) parts = g_strsplit(*choice, ",", -1);
        for (char **part = parts; *part; part++)
            if (g_str_equal(*part, number) || glob_matches(*part, name))
                return true;
    }
    return false;
}

static bool *choose_threads(const struct filter *filter, const struct profile *profile)
{
    bool *passes = g_new(bool, profile->threads.count);
    for (u32 id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = profile_thread(profile, id);
        passes[id] =
            (!filter->threads ||
             is_chosen(filter->threads, thread->tid, profile_string(profile, thread->name))) &&
            (!filter->processes || is_chosen(filter->processes, thread->pid,
                                             profile_string(profile, thread->process_name)));
    }
    return passes;
}

static u8 mark_name(struct sieve *sieve, u32 name)
{
    const struct filter *filter = sieve->filter;
    const char *text = profile_string(sieve->profile, name);
    u8 *marks = &sieve->marks_of_name[name];
    if (!*marks)
        *marks =
            IS_KNOWN |
            (filter->focus && g_regex_match(filter->focus, text, 0, nullptr) ? HAS_FOCUS : 0) |
            (filter->ignore && g_regex_match(filter->ignore, text, 0, nullptr) ? HAS_IGNORED : 0);
    return *marks;
}

static u8 *mark_stacks(const struct filter *filter, const struct profile *profile)
{
    g_autofree u8 *marks_of_name = g_new0(u8, profile->strings.count);
    struct sieve sieve = {filter, profile, marks_of_name};
    u8 *marks = g_new0(u8, profile->stacks.count);
    for (u32 id = 1; (filter->focus || filter->ignore) && id < profile->stacks.count; id++) {
        const struct stack *stack = profile_stack(profile, id);
        marks[id] = marks[stack->caller];
        for (u32 frame = profile_frame_of(profile, stack->location); frame;
             frame = profile_frame(profile, frame)->inlined_into)
            marks[id] |= mark_name(&sieve, profile_frame(profile, frame)->name);
    }
    return marks;
}

static bool clip(const struct profile *profile, struct span time, struct sample *sample)
{
    if (!profile_is_wait(profile, sample->stack))
        return span_has(time, sample->time);
    u64 end = MIN(sample->time + sample->weight, time.end);
    sample->time = MAX(sample->time, time.start);
    sample->weight = end - sample->time;
    return sample->time < end;
}

void filter_samples(const struct filter *filter, const struct profile *profile, GArray *samples)
{
    if (!filter_is_set(filter))
        return;
    g_autofree bool *thread_passes = choose_threads(filter, profile);
    g_autofree u8 *marks = mark_stacks(filter, profile);
    u32 event = profile->events.count - 1;
    while (filter->event && event && !g_str_equal(event_name(profile, event), filter->event))
        event--;
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        if (thread_passes[sample.thread] && (!filter->event || sample.event == event) &&
            (marks[sample.stack] & (HAS_FOCUS | HAS_IGNORED)) == (filter->focus ? HAS_FOCUS : 0) &&
            (!filter->time.end || clip(profile, filter->time, &sample)))
            g_array_index(samples, struct sample, kept++) = sample;
    }
    g_array_set_size(samples, kept);
}

void filter_profile(const struct filter *filter, struct profile *profile)
{
    filter_samples(filter, profile, profile->samples);
    if (narrows_samples(filter)) /* it is not known for a part */
        profile->facts.cpu_time = 0;
    u64 end = MIN(filter->time.end, profile->facts.duration);
    if (filter->time.end)
        profile->range = (struct span){MIN(filter->time.start, end), end};
}
