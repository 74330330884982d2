#include "pipeline/locator.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "pipeline/jit_locator.h"
#include "pipeline/namer.h"
#include "process/trampolines.h"
#include "symbols/kallsyms.h"

enum {
    CACHE_BITS = 13
};

struct cached_site {
    u64 frame, version;
    const struct site *site;
};

/*
 * Addresses are stored relative to a base, so that a recording does not give away KASLR's secret.
 */
struct kernel_part {
    enum module_kind kind; /* 0 until the base is known */
    u64 base;
    u32 module;
};

struct locator {
    struct profile *profile;
    struct binaries *binaries;
    struct namer *namer;
    struct jit_locator *jit;
    GPtrArray *notes;
    bool has_libc;
    struct kernel_part core, loaded;
    kernel_namer *name_in_kernel;
    void *kernel_context;
    struct cached_site cache[1 << CACHE_BITS];
};

void locator_prepare_libc(struct locator *locator)
{
    if (locator->has_libc)
        return;
    locator->has_libc = true;
    const void *libraries[] = {(const void *)getauxval(AT_BASE), gnu_get_libc_version()};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        const struct binary *binary = binaries_open_own(locator->binaries, libraries[i]);
        if (binary)
            namer_prepare(locator->namer, binary);
    }
}

struct locator *locator_new(struct profile *profile, const struct debug_options *options)
{
    struct locator *locator = g_new0(struct locator, 1);
    locator->profile = profile;
    locator->binaries = binaries_new(options);
    locator->jit = jit_locator_new(profile);
    locator->notes = g_ptr_array_new_with_free_func(g_free);
    locator->namer = namer_new();
    return locator;
}

void locator_free(struct locator *locator)
{
    namer_free(locator->namer);
    binaries_free(locator->binaries);
    jit_locator_free(locator->jit);
    g_ptr_array_unref(locator->notes);
    g_free(locator);
}

struct binaries *locator_binaries(struct locator *locator)
{
    return locator->binaries;
}

void locator_collect_names(struct locator *locator, bool waits)
{
    profile_take_notes(locator->profile, locator->notes);
    jit_locator_settle(locator->jit, waits);
    namer_collect(locator->namer, locator->profile, waits ? FOR_EVER : 0);
}

bool locator_wait_for_names(struct locator *locator, u64 patience)
{
    return namer_collect(locator->namer, locator->profile, patience);
}

void locator_close_unused(struct locator *locator, const struct processes *processes)
{
    namer_close(locator->namer, binaries_take_unused(locator->binaries, processes));
}

void locator_forget_locations(struct locator *locator)
{
    binaries_forget_ids(locator->binaries);
    jit_locator_forget_locations(locator->jit);
    locator->core.module = locator->loaded.module = 0;
    memset(locator->cache, 0, sizeof locator->cache);
}

u64 locator_patience(const struct locator *locator)
{
    return jit_locator_is_impatient(locator->jit) ? 5 * MILLISECOND : FOR_EVER;
}

static u32 add_module(struct profile *profile, enum module_kind kind, const char *path,
                      const char *identity)
{
    struct module module = {.kind = kind, .path = profile_add_string(profile, path)};
    module.identity = profile_add_string(profile, identity ? identity : "");
    return profile_add_module(profile, module);
}

static const struct site *find_site(struct locator *locator, const struct process *process,
                                    u64 frame)
{
    struct mapping *mapping = process_find_mapping(process, frame_address(frame));
    if (!mapping)
        return nullptr;
    if (mapping->state == MAPPING_UNOPENED)
        binaries_open(locator->binaries, process_live_pid(process), mapping, locator->notes);
    struct position at = {(frame & FRAME_ADDRESS_MASK) - mapping->bias, !(frame & FRAME_EXACT)};
    if (mapping->trampolines)
        return code_site(trampolines_code(mapping->trampolines, process->pid), at);
    if (mapping->state != MAPPING_OPEN)
        return mapping->state == MAPPING_GENERATED ? &site_of_generated_code
                                                   : &site_of_unreadable_code;

    struct binary *binary = mapping->binary;
    if (!binary->module) {
        binary->module =
            add_module(locator->profile, MODULE_FILE, binary->sources.file.path, binary->identity);
        namer_prepare(locator->namer, binary);
    }
    return code_site(binary->code, at);
}

const struct site *locator_site(struct locator *locator, const struct process *process, u64 frame)
{
    u64 hash = (frame ^ process->version << 40) * 0x9e3779b97f4a7c15ULL;
    struct cached_site *cached = &locator->cache[hash >> (64 - CACHE_BITS)];
    if (cached->frame != frame || cached->version != process->version)
        *cached = (struct cached_site){frame, process->version, find_site(locator, process, frame)};
    return cached->site;
}

static u32 add_location(struct locator *locator, u32 module, u64 address, bool *is_new)
{
    u32 known = locator->profile->locations.count;
    u32 location = profile_add_location(locator->profile, (struct location){address, module, 0});
    *is_new = location == known;
    return location;
}

static u32 add_location_without_symbols(struct locator *locator, u32 module, u64 address)
{
    bool is_new = false;
    u32 location = add_location(locator, module, address, &is_new);
    if (is_new)
        name_without_symbols(locator->profile, location);
    return location;
}

u32 locator_user_location(struct locator *locator, const struct process *process,
                          const struct walk_frame *frame, u64 time)
{
    const struct site *site = frame->site;
    if (site->location)
        return site->location;

    u64 address = frame_address(frame->frame);
    const struct mapping *mapping = process_find_mapping(process, address);
    if (mapping->state == MAPPING_GENERATED)
        return jit_locator_location(locator->jit, process, address, time);
    if (mapping->state == MAPPING_UNREADABLE)
        return add_location_without_symbols(
            locator,
            add_module(locator->profile, MODULE_UNREADABLE, mapping->path, mapping->build_id),
            address - mapping->span.start + mapping->offset);

    bool is_new = false;
    u32 location = add_location(locator, mapping->binary->module, site->address, &is_new);
    if (is_new)
        namer_request(locator->namer, location, mapping->binary, site->address);
    code_site(site->code, site->at)->location = location;
    return location;
}

void locator_set_kernel_namer(struct locator *locator, kernel_namer *name, void *context)
{
    locator->name_in_kernel = name;
    locator->kernel_context = context;
}

void locator_set_kernel_base(struct locator *locator, u64 base)
{
    locator->core = (struct kernel_part){MODULE_KERNEL, base};
}

bool locator_is_kernel_hidden(struct locator *locator)
{
    if (!locator->core.kind)
        locator_set_kernel_base(locator, kallsyms_base());
    return !locator->core.base;
}

u32 locator_kernel_location(struct locator *locator, u64 address)
{
    bool is_hidden = locator_is_kernel_hidden(locator);
    struct kernel_part *part = is_hidden || kallsyms_is_core(locator->core.base, address)
                                   ? &locator->core
                                   : &locator->loaded;
    if (!part->kind)
        *part = (struct kernel_part){MODULE_KERNEL_LOADED, address};
    if (!part->module)
        part->module = add_module(locator->profile, part->kind, "[kernel]", nullptr);
    if (is_hidden)
        return add_location_without_symbols(locator, part->module, 0);

    bool is_new = false;
    u32 location = add_location(locator, part->module, address - part->base, &is_new);
    const char *name = is_new ? locator->name_in_kernel(locator->kernel_context, address) : nullptr;
    if (name)
        profile_name_function(locator->profile, location, name);
    else if (is_new)
        name_without_symbols(locator->profile, location);
    return location;
}
