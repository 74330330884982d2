#include "pipeline/late_names.h"

#include <fcntl.h>

#include "base/clock.h"
#include "pipeline/namer.h"

struct late_names {
    struct debug_options options;
    struct fetcher *fetcher;
    u32 requested_modules;
};

struct module_state {
    bool has_lines, has_unnamed, has_nameless;
    struct binary *binary;
};

struct late_names *late_names_new(char **directories)
{
    struct late_names *names = g_new(struct late_names, 1);
    *names = (struct late_names){{directories, nullptr}, fetcher_new(), 0};
    return names;
}

void late_names_free(struct late_names *names)
{
    g_clear_pointer(&names->fetcher, fetcher_free);
    g_free(names);
}

struct fetcher *late_names_fetcher(struct late_names *names)
{
    return names->fetcher;
}

static struct module_state *survey(const struct profile *profile)
{
    struct module_state *states = g_new0(struct module_state, profile->modules.count);
    for (u32 id = 1; id < profile->locations.count; id++) {
        struct module_state *state = &states[profile_location(profile, id)->module];
        u32 frame = profile_frame_of(profile, id);
        state->has_unnamed |= !frame;
        state->has_lines |= profile_frame(profile, frame)->file != 0;
        state->has_nameless = state->has_nameless || profile_is_nameless(profile, id);
    }
    return states;
}

/* What is to be had here for a module. */
struct holdings {
    struct debug_search search;
    struct object *object;
    bool has_dwarf, has_symbols;
};

static struct holdings look_for(const struct late_names *names, const struct profile *profile,
                                u32 id, GPtrArray *notes)
{
    const struct module *module = profile_module(profile, id);
    const char *path = profile_string(profile, module->path);
    const char *identity = profile_string(profile, module->identity);
    struct object *object = binary_reopen_object(path, identity);
    struct holdings found = {
        {&names->options, path, binary_build_id_in(identity), object, AT_FDCWD}, object};
    struct debug_file debug = debugfile_find(&found.search, notes);
    found.has_dwarf = object_has_dwarf(object) || object_has_dwarf(debug.object);
    found.has_symbols = object_has_symbols(object) || debug.object;
    debug_file_clear(&debug);
    return found;
}

void late_names_request(struct late_names *names, const struct profile *profile)
{
    if (!names->fetcher || names->requested_modules == profile->modules.count)
        return;
    g_autofree struct module_state *states = survey(profile);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    for (u32 id = names->requested_modules; id < profile->modules.count; id++) {
        if (profile_module(profile, id)->kind != MODULE_FILE || states[id].has_lines)
            continue;
        struct holdings found = look_for(names, profile, id, notes);
        g_clear_pointer(&found.object, object_free);
        if (!found.has_dwarf && *found.search.build_id && *found.search.path == '/')
            fetcher_request(names->fetcher, found.search.build_id,
                            strrchr(found.search.path, '/') + 1);
    }
    names->requested_modules = profile->modules.count;
}

/* Opens the module's files if they can add anything. */
static void open_module(const struct late_names *names, struct profile *profile, u32 id,
                        struct module_state *state)
{
    if (profile_module(profile, id)->kind != MODULE_FILE ||
        (state->has_lines && !state->has_unnamed))
        return;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    struct holdings found = look_for(names, profile, id, notes);
    owned(object) object = found.object;
    profile_take_notes(profile, notes);
    if (found.has_dwarf || (state->has_nameless && found.has_symbols) ||
        (state->has_unnamed && (object || found.has_symbols)))
        state->binary = binary_new(g_steal_pointer(&object), &found.search);
}

static void name_locations(struct profile *profile, const struct module_state *states)
{
    owned(namer) namer = namer_new();
    u32 count = profile->locations.count;
    for (u32 id = 1; id < count; id++) {
        const struct location *location = profile_location(profile, id);
        const struct module_state *state = &states[location->module];
        if (state->binary && !(state->has_lines && profile_frame_of(profile, id)))
            namer_request(namer, id, state->binary, location->address);
    }
    namer_collect(namer, profile, FOR_EVER);
    for (u32 id = 1; id < count; id++)
        if (!profile_frame_of(profile, id))
            name_without_symbols(profile, id);
}

void late_names_apply(struct late_names *names, struct profile *profile)
{
    g_autoptr(GError) error = nullptr;
    if (names->fetcher)
        names->options.fetched = fetcher_finish(names->fetcher, &error);
    if (error)
        profile_add_note(profile, error->message);

    u32 count = profile->modules.count;
    g_autofree struct module_state *states = survey(profile);
    for (u32 id = 1; id < count; id++)
        open_module(names, profile, id, &states[id]);
    name_locations(profile, states);
    for (u32 id = 1; id < count; id++)
        g_clear_pointer(&states[id].binary, binary_free);
}
