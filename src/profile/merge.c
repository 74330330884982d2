#include "profile/merge.h"

enum mapped {
    MAPPED_FRAMES,
    MAPPED_LOCATIONS,
    MAPPED_STACKS,
    MAPPED_COUNT,
};

struct merger {
    struct profile *into;
    const struct profile *from;
    GHashTable *ids[MAPPED_COUNT];
    GArray *chain;
    guint namings_seen;
};

struct merger *merger_new(struct profile *into, const struct profile *from)
{
    struct merger merger = {into, from, .chain = g_array_new(false, false, sizeof(u32)),
                            from->namings->len};
    for (int i = 0; i < MAPPED_COUNT; i++)
        merger.ids[i] = g_hash_table_new(nullptr, nullptr);
    return g_memdup2(&merger, sizeof merger);
}

void merger_free(struct merger *merger)
{
    for (int i = 0; i < MAPPED_COUNT; i++)
        g_hash_table_unref(merger->ids[i]);
    g_array_unref(merger->chain);
    g_free(merger);
}

static u32 known(const struct merger *merger, enum mapped table, u32 id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(merger->ids[table], GUINT_TO_POINTER(id)));
}

static u32 remember(struct merger *merger, enum mapped table, u32 id, u32 copy)
{
    g_hash_table_insert(merger->ids[table], GUINT_TO_POINTER(id), GUINT_TO_POINTER(copy));
    return copy;
}

static u32 copy_string(struct merger *merger, u32 id)
{
    return profile_add_string(merger->into, profile_string(merger->from, id));
}

static u32 copy_frame(struct merger *merger, u32 id)
{
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(u32));
    for (; id && !known(merger, MAPPED_FRAMES, id);
         id = profile_frame(merger->from, id)->inlined_into)
        g_array_append_val(chain, id);
    u32 copy = known(merger, MAPPED_FRAMES, id);
    for (guint i = chain->len; i-- > 0;) {
        struct frame frame = *profile_frame(merger->from, g_array_index(chain, u32, i));
        frame.name = copy_string(merger, frame.name);
        frame.file = copy_string(merger, frame.file);
        frame.inlined_into = copy;
        copy = remember(merger, MAPPED_FRAMES, g_array_index(chain, u32, i),
                        profile_add_frame(merger->into, frame));
    }
    return copy;
}

static u32 copy_location(struct merger *merger, u32 id)
{
    if (known(merger, MAPPED_LOCATIONS, id))
        return known(merger, MAPPED_LOCATIONS, id);
    struct module module = *profile_module_of(merger->from, id);
    module.path = copy_string(merger, module.path);
    module.identity = copy_string(merger, module.identity);
    struct location location = {profile_location(merger->from, id)->address,
                                profile_add_module(merger->into, module)};
    return remember(
        merger, MAPPED_LOCATIONS, id,
        profile_add_named_location(merger->into, location,
                                   copy_frame(merger, profile_frame_of(merger->from, id))));
}

u32 merger_copy_stack(struct merger *merger, u32 id)
{
    GArray *chain = g_array_set_size(merger->chain, 0);
    for (; id && !known(merger, MAPPED_STACKS, id); id = profile_stack(merger->from, id)->caller)
        g_array_append_val(chain, id);
    u32 copy = known(merger, MAPPED_STACKS, id);
    for (guint i = chain->len; i-- > 0;) {
        id = g_array_index(chain, u32, i);
        struct stack stack = {copy,
                              copy_location(merger, profile_stack(merger->from, id)->location)};
        copy = remember(merger, MAPPED_STACKS, id, profile_add_stack(merger->into, stack));
    }
    return copy;
}

void merger_add(struct merger *merger, struct sample sample, s64 time_shift)
{
    struct thread thread = *profile_thread(merger->from, sample.thread);
    thread.name = copy_string(merger, thread.name);
    thread.process_name = copy_string(merger, thread.process_name);
    struct event event = *profile_event(merger->from, sample.event);
    event.name = copy_string(merger, event.name);
    event.unit = copy_string(merger, event.unit);
    sample.time = (u64)MAX((s64)sample.time + time_shift, 0);
    sample.stack = merger_copy_stack(merger, sample.stack);
    sample.thread = profile_add_thread(merger->into, thread);
    sample.event = profile_add_event(merger->into, event);
    g_array_append_val(merger->into->samples, sample);
}

static void copy_notes(struct profile *into, const struct profile *from)
{
    for (guint i = 0; i < from->notes->len; i++)
        profile_add_note(into, profile_string(from, g_array_index(from->notes, u32, i)));
}

bool merger_update_names(struct merger *merger)
{
    const struct profile *from = merger->from;
    struct profile *into = merger->into;
    for (; merger->namings_seen < from->namings->len; merger->namings_seen++) {
        struct naming naming = g_array_index(from->namings, struct naming, merger->namings_seen);
        if (known(merger, MAPPED_LOCATIONS, naming.location))
            profile_name_location(into, known(merger, MAPPED_LOCATIONS, naming.location),
                                  copy_frame(merger, naming.frame));
    }
    copy_notes(into, from);
    for (u32 id = 1; id < into->locations.count; id++)
        if (!profile_frame_of(into, id))
            return false;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    u64 a = (*(struct profile *const *)left)->facts.start_time,
        b = (*(struct profile *const *)right)->facts.start_time;
    return (a - 1 > b - 1) - (a - 1 < b - 1); /* so that 0, which is not known, comes last */
}

static void add_profile(struct profile *into, const struct profile *from)
{
    owned(merger) merger = merger_new(into, from);
    struct facts *facts = &into->facts;
    const struct facts *more = &from->facts;
    /* One whose start is not known follows the others. */
    u64 shift = more->start_time ? more->start_time - facts->start_time : facts->duration;
    for (guint i = 0; i < from->samples->len; i++) {
        struct sample sample = *profile_sample(from, i);
        sample.weight *= into->weight_scale / from->weight_scale;
        merger_add(merger, sample, into->is_aggregate ? 0 : (s64)shift);
    }
    copy_notes(into, from);
    facts->duration = MAX(facts->duration, shift + more->duration);
    facts->cpu_time += more->cpu_time;
    facts->lost += more->lost;
    facts->is_finished &= more->is_finished;
    into->damaged_bytes += from->damaged_bytes;
    into->hides_cuts |= from->hides_cuts;
}

struct profile *profile_copy_used(const struct profile *profile)
{
    struct profile *copy = profile_new();
    const struct facts *facts = &profile->facts;
    copy->facts = (struct facts){profile_add_string(copy, profile_string(profile, facts->command)),
                                 .start_time = facts->start_time, .frequency = facts->frequency,
                                 .is_finished = true};
    copy->facts.engine = profile_add_string(copy, profile_string(profile, facts->engine));
    copy->is_aggregate = profile->is_aggregate;
    copy->weight_scale = profile->weight_scale;
    add_profile(copy, profile);
    return copy;
}

static void forget_times(struct profile *profile)
{
    for (guint i = 0; !profile->is_aggregate && i < profile->samples->len; i++)
        g_array_index(profile->samples, struct sample, i).count = 1;
    profile->is_aggregate = true;
}

static bool is_cpu_time(const char *event)
{
    return g_str_equal(event, "cpu") || g_str_has_prefix(event, "cpu-clock") ||
           g_str_has_prefix(event, "task-clock");
}

static void set_only_event(struct profile *profile, const char *name, const char *unit)
{
    const struct event *event = profile_main_event(profile);
    if (profile->events.count == 2 && g_str_equal(profile_string(profile, event->name), name) &&
        g_str_equal(profile_string(profile, event->unit), unit))
        return;
    for (guint i = 0; i < profile->samples->len; i++) {
        struct sample *sample = &g_array_index(profile->samples, struct sample, i);
        if (!g_str_equal(unit,
                         profile_string(profile, profile_event(profile, sample->event)->unit)))
            sample->weight = profile_count_of(profile, sample) * profile->weight_scale;
        sample->event = 1;
    }
    intern_clear(&profile->events);
    intern_init(&profile->events, sizeof(struct event));
    profile_add_named_event(profile, name, unit);
}

static bool has_one_event(const struct profile *profile)
{
    for (guint i = 1; profile->events.count > 2 && i < profile->samples->len; i++)
        if (profile_sample(profile, i)->event != profile_sample(profile, 0)->event)
            return false;
    return true;
}

bool profiles_reconcile(struct profile *one, struct profile *other)
{
    const struct event *a = profile_main_event(one), *b = profile_main_event(other);
    g_autofree char *name = g_strdup(profile_string(one, a->name)),
                    *unit = g_strdup(profile_string(one, a->unit)),
                    *other_name = g_strdup(profile_string(other, b->name));
    bool is_unnamed = g_str_equal(name, "samples"),
         has_same_unit = g_str_equal(unit, profile_string(other, b->unit));
    if (!has_one_event(one) || !has_one_event(other) ||
        !(g_str_equal(name, other_name) || (is_cpu_time(name) && is_cpu_time(other_name)) ||
          is_unnamed || g_str_equal(other_name, "samples")))
        return false;
    set_only_event(one, is_unnamed ? other_name : name, has_same_unit ? unit : "samples");
    set_only_event(other, is_unnamed ? other_name : name, has_same_unit ? unit : "samples");
    return true;
}

/* There can be thousands, so the samples merged so far must not be read again for each. */
struct profile *profiles_merge(GPtrArray *profiles)
{
    g_ptr_array_sort(profiles, compare_starts);
    struct profile *into = g_ptr_array_steal_index(profiles, 0);
    bool has_many_events = false;
    for (; profiles->len; g_ptr_array_remove_index(profiles, 0)) {
        struct profile *from = profiles->pdata[0];
        if (from->samples->len && into->samples->len && !has_many_events)
            has_many_events = !profiles_reconcile(into, from);
        if (from->is_aggregate != into->is_aggregate) {
            forget_times(from);
            forget_times(into);
        }
        for (guint i = 0; from->weight_scale > into->weight_scale && i < into->samples->len; i++)
            g_array_index(into->samples, struct sample, i).weight *= from->weight_scale;
        into->weight_scale = MAX(into->weight_scale, from->weight_scale);
        add_profile(into, from);
    }
    return into;
}
