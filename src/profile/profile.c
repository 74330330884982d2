#include "profile/profile.h"

#include "base/inert.h"
#include "base/naming.h"

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->weight_scale = 1;
    intern_init_strings(&profile->strings);
    intern_init(&profile->modules, sizeof(struct module));
    intern_init(&profile->locations, sizeof(struct location));
    intern_init(&profile->frames, sizeof(struct frame));
    pairs_init(&profile->stacks);
    intern_init(&profile->threads, sizeof(struct thread));
    intern_init(&profile->events, sizeof(struct event));
    profile->samples = g_array_new(false, false, sizeof(struct sample));
    profile->namings = g_array_new(false, false, sizeof(struct naming));
    profile->notes = g_array_new(false, false, sizeof(u32));
    profile->location_frames = g_array_new(false, true, sizeof(u32));
    return profile;
}

void profile_free(struct profile *profile)
{
    intern_clear(&profile->strings);
    intern_clear(&profile->modules);
    intern_clear(&profile->locations);
    intern_clear(&profile->frames);
    pairs_clear(&profile->stacks);
    intern_clear(&profile->threads);
    intern_clear(&profile->events);
    g_array_unref(profile->samples);
    g_array_unref(profile->namings);
    g_array_unref(profile->notes);
    g_array_unref(profile->location_frames);
    g_free(profile);
}

void profile_drop_threads(struct profile *profile)
{
    intern_clear(&profile->threads);
    intern_init(&profile->threads, sizeof(struct thread));
}

void profile_drop_stacks(struct profile *profile)
{
    pairs_clear(&profile->stacks);
    pairs_init(&profile->stacks);
}

static u32 string_from(struct profile *profile, const struct profile *other, u32 id)
{
    return profile_add_string(profile, profile_string(other, id));
}

void profile_drop_locations(struct profile *profile, const GPtrArray *held)
{
    owned(profile) old = g_memdup2(profile, sizeof *profile);
    g_autofree struct profile *empty = profile_new();
    *profile = *empty;
    profile->facts = old->facts;
    profile->facts.command = string_from(profile, old, old->facts.command);
    profile->facts.engine = string_from(profile, old, old->facts.engine);
    for (u32 id = 1; id < old->events.count; id++)
        profile_add_named_event(profile, profile_string(old, profile_event(old, id)->name),
                                profile_string(old, profile_event(old, id)->unit));
    for (guint i = 0; i < old->notes->len; i++)
        profile_add_note(profile, profile_string(old, g_array_index(old->notes, u32, i)));
    for (guint i = 0; i < held->len; i++)
        *(u32 *)held->pdata[i] = string_from(profile, old, *(u32 *)held->pdata[i]);
}

u32 profile_add_string(struct profile *profile, const char *text)
{
    size_t length = strlen(text);
    if (is_printable_ascii(text, length))
        return intern_add_string(&profile->strings, text, length);
    g_autofree char *inert = make_inert(text);
    return intern_add_string(&profile->strings, inert, strlen(inert));
}

static u32 add_marker(struct profile *profile, enum module_kind kind, const char *prefix,
                      const char *text)
{
    struct module module = {kind, profile_add_string(profile, text), 0};
    u32 location = profile_add_location(
        profile, (struct location){.module = profile_add_module(profile, module)});
    if (!profile_frame_of(profile, location)) {
        g_autofree char *name = g_strdup_printf("[%s%s]", prefix, text);
        profile_name_function(profile, location, name);
    }
    return location;
}

u32 profile_add_cut(struct profile *profile, const char *reason)
{
    return add_marker(profile, MODULE_CUT, "truncated: ", reason);
}

u32 profile_add_wait(struct profile *profile, const char *state)
{
    return add_marker(profile, MODULE_WAIT, "", state);
}

void profile_name_location(struct profile *profile, u32 location, u32 frame)
{
    if (location >= profile->location_frames->len)
        g_array_set_size(profile->location_frames, profile->locations.count);
    g_array_index(profile->location_frames, u32, location) = frame;
    struct naming naming = {location, frame};
    g_array_append_val(profile->namings, naming);
}

void profile_name_function(struct profile *profile, u32 location, const char *name)
{
    struct frame frame = {.name = profile_add_string(profile, name)};
    profile_name_location(profile, location, profile_add_frame(profile, frame));
}

u32 profile_add_named_location(struct profile *profile, struct location location, u32 frame)
{
    for (u64 tries = 0;; location.address = MADE_UP_ADDRESS(frame + (tries++ << 32))) {
        u32 id = profile_add_location(profile, location);
        if (frame && !profile_frame_of(profile, id))
            profile_name_location(profile, id, frame);
        if (!frame || profile_frame_of(profile, id) == frame)
            return id;
    }
}

u64 profile_real_address(const struct profile *profile, u32 location)
{
    u64 address = profile_location(profile, location)->address;
    return address >> 62 == 1 ? 0 : address;
}

void profile_add_note(struct profile *profile, const char *text)
{
    enum {
        NOTES_MAX = 20
    };
    if (profile->notes->len >= NOTES_MAX)
        return;
    u32 note = profile_add_string(profile, text);
    for (guint i = 0; i < profile->notes->len; i++)
        if (g_array_index(profile->notes, u32, i) == note)
            return;
    g_array_append_val(profile->notes, note);
}

void profile_take_notes(struct profile *profile, GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++)
        profile_add_note(profile, notes->pdata[i]);
    g_ptr_array_set_size(notes, 0);
}

bool profile_is_nameless(const struct profile *profile, u32 location)
{
    u32 path = profile_module_of(profile, location)->path;
    u32 name = profile_frame(profile, profile_frame_of(profile, location))->name;
    return name == path ||
           is_name_by_address(profile_string(profile, name), profile_string(profile, path));
}

u64 *profile_weigh_stacks(const struct profile *profile)
{
    u64 *weights = g_new0(u64, profile->stacks.count);
    for (guint i = 0; i < profile->samples->len; i++)
        weights[profile_sample(profile, i)->stack] += profile_sample(profile, i)->weight;
    return weights;
}

const struct event *profile_main_event(const struct profile *profile)
{
    return profile_event(profile, profile->samples->len ? profile_sample(profile, 0)->event
                                                        : profile->events.count > 1);
}

bool profile_is_of_time(const struct profile *profile)
{
    return g_str_equal(profile_string(profile, profile_main_event(profile)->unit), "nanoseconds");
}

u32 profile_add_named_event(struct profile *profile, const char *name, const char *unit)
{
    struct event event = {profile_add_string(profile, name)};
    event.unit = profile_add_string(profile, unit);
    return profile_add_event(profile, event);
}
