#include "pipeline/late_names.h"

#include "pipeline/namer.h"
#include "symbols/kallsyms.h"

/* What a module's addresses can be named from, if anything. */
struct source {
    bool is_known;
    struct binary *binary;
    u64 kernel_base;
};

static struct source find_source(const struct profile *profile, const struct module *module)
{
    const char *identity = profile_string(profile, module->identity);
    struct source source = {.is_known = true};
    if (module->kind == MODULE_FILE) {
        source.binary = binary_reopen(profile_string(profile, module->path), identity);
    } else if (module->kind == MODULE_KERNEL && *identity) {
        g_autofree char *boot_id = kallsyms_boot_id();
        source.kernel_base = g_str_equal(identity, boot_id) ? kallsyms_base() : 0;
    }
    return source;
}

static void request_names(struct profile *profile, struct source *sources)
{
    owned(namer) namer = namer_new(false);
    for (u32 id = 1, count = profile->locations.count; id < count; id++) {
        if (profile_frame_of(profile, id))
            continue;
        struct location location = *profile_location(profile, id);
        struct source *source = &sources[location.module];
        if (!source->is_known)
            *source = find_source(profile, profile_module(profile, location.module));
        if (source->binary || source->kernel_base)
            namer_request(namer, id, source->binary, source->kernel_base + location.address);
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
