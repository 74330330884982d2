#include "pipeline/late_names.h"

#include "pipeline/namer.h"

struct source {
    bool is_sought;
    struct binary *binary;
};

static const struct binary *find_binary(const struct profile *profile, u32 id,
                                        struct source *source)
{
    const struct module *module = profile_module(profile, id);
    if (!source->is_sought && module->kind == MODULE_FILE)
        source->binary = binary_reopen(profile_string(profile, module->path),
                                       profile_string(profile, module->identity));
    source->is_sought = true;
    return source->binary;
}

static void request_names(struct profile *profile, struct source *sources)
{
    owned(namer) namer = namer_new();
    for (u32 id = 1, count = profile->locations.count; id < count; id++) {
        if (profile_frame_of(profile, id))
            continue;
        struct location location = *profile_location(profile, id);
        const struct binary *binary =
            find_binary(profile, location.module, &sources[location.module]);
        if (binary)
            namer_request(namer, id, binary, location.address);
        else
            name_without_symbols(profile, id);
    }
    namer_finish(namer, profile);
}

void name_missing_locations(struct profile *profile)
{
    u32 count = profile->modules.count;
    g_autofree struct source *sources = g_new0(struct source, count);
    request_names(profile, sources);
    for (u32 id = 0; id < count; id++)
        g_clear_pointer(&sources[id].binary, binary_free);
}
