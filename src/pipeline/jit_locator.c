/*
 * An address has a location for each function that was known to be there when it was sampled. But a
 * compiler may buffer its announcements, or make them all as it exits. So each location keeps the
 * span of its samples' times, and is named again from the whole file once the process has ended.
 */
#include "pipeline/jit_locator.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "process/jit_files.h"

#define UNLISTED "[jit]"

/* Samples of a process that is gone may still be on their way for a while. */
constexpr u64 GRACE = 2 * SECOND;

struct place {
    u64 address;
    const struct jit_symbol *symbol;
    u64 is_ambiguous;
};

struct sightings {
    u64 serial; /* is its location's address, which outlasts the location's id */
    struct span times;
};

struct jit_runtime {
    u32 pid;
    struct jit_files *files;
    u64 read_at, version_seen, last_sample;
    struct intern places;
    GArray *sightings; /* for each place */
};

struct jit_locator {
    struct profile *profile;
    GHashTable *runtimes; /* by the serial of the process */
    GPtrArray *notes;
    u32 module;
    u64 place_count;
    bool is_impatient;
};

static void jit_runtime_free(void *pointer)
{
    struct jit_runtime *runtime = pointer;
    jit_files_free(runtime->files);
    intern_clear(&runtime->places);
    g_array_unref(runtime->sightings);
    g_free(runtime);
}

struct jit_locator *jit_locator_new(struct profile *profile)
{
    struct jit_locator *locator = g_new(struct jit_locator, 1);
    *locator = (struct jit_locator){
        profile, g_hash_table_new_full(nullptr, nullptr, nullptr, jit_runtime_free),
        g_ptr_array_new_with_free_func(g_free)};
    return locator;
}

void jit_locator_free(struct jit_locator *locator)
{
    g_hash_table_unref(locator->runtimes);
    g_ptr_array_unref(locator->notes);
    g_free(locator);
}

static struct jit_runtime *find_runtime(struct jit_locator *locator, const struct process *process,
                                        u64 time)
{
    struct jit_runtime *runtime =
        g_hash_table_lookup(locator->runtimes, GSIZE_TO_POINTER(process->serial));
    if (!runtime) {
        runtime = g_new(struct jit_runtime, 1);
        *runtime =
            (struct jit_runtime){process->pid, jit_files_new(process),
                                 .sightings = g_array_new(false, true, sizeof(struct sightings))};
        intern_init(&runtime->places, sizeof(struct place));
        g_hash_table_insert(locator->runtimes, GSIZE_TO_POINTER(process->serial), runtime);
    }
    if (runtime->version_seen != process->version)
        jit_files_notice_mappings(runtime->files, process, locator->notes);
    runtime->version_seen = process->version;
    runtime->last_sample = time;
    if (time >= runtime->read_at) {
        runtime->read_at = clock_now();
        jit_files_read(runtime->files, false, locator->notes);
        locator->is_impatient |= jit_files_need_watching(runtime->files);
    }
    return runtime;
}

static void name(struct profile *profile, u32 location, const struct jit_symbol *symbol,
                 const struct jit_line *line)
{
    struct frame frame = {.name = profile_add_string(profile, symbol ? symbol->name : UNLISTED)};
    if (line) {
        frame.file = profile_add_string(profile, line->file);
        frame.line = line->line;
    }
    profile_name_location(profile, location, profile_add_frame(profile, frame));
}

static u32 location_of(struct jit_locator *locator, const struct sightings *seen)
{
    struct profile *profile = locator->profile;
    if (!locator->module)
        locator->module = profile_add_module(
            profile, (struct module){MODULE_GENERATED, profile_add_string(profile, UNLISTED), 0});
    return profile_add_location(profile, (struct location){seen->serial, locator->module, 0});
}

u32 jit_locator_location(struct jit_locator *locator, const struct process *process, u64 address,
                         u64 time)
{
    struct profile *profile = locator->profile;
    struct jit_runtime *runtime = find_runtime(locator, process, time);
    const struct jit_line *line = nullptr;
    struct jit_match match =
        jit_files_find(runtime->files, address, (struct span){time, time}, &line);
    struct place place = {address, match.symbol, match.is_ambiguous};
    u32 id = intern_add(&runtime->places, place);
    if (id >= runtime->sightings->len)
        g_array_set_size(runtime->sightings, id + 1);

    struct sightings *seen = &g_array_index(runtime->sightings, struct sightings, id);
    if (!seen->serial)
        *seen = (struct sightings){++locator->place_count, {time, time}};
    seen->times = (struct span){MIN(seen->times.start, time), MAX(seen->times.end, time)};
    u32 location = location_of(locator, seen);
    if (!profile_frame_of(profile, location))
        name(profile, location, match.symbol, line);
    return location;
}

void jit_locator_forget_locations(struct jit_locator *locator)
{
    locator->module = 0;
}

bool jit_locator_is_impatient(const struct jit_locator *locator)
{
    return locator->is_impatient;
}

static void settle(struct jit_locator *locator, struct jit_runtime *runtime)
{
    jit_files_read(runtime->files, true, locator->notes);
    for (u32 id = 1; id < runtime->places.count; id++) {
        const struct place *place = intern_key(&runtime->places, struct place, id);
        const struct sightings *seen = &g_array_index(runtime->sightings, struct sightings, id);
        const struct jit_line *line = nullptr;
        struct jit_match match = jit_files_find(runtime->files, place->address, seen->times, &line);
        if (match.symbol != place->symbol)
            name(locator->profile, location_of(locator, seen), match.symbol, line);
    }
}

void jit_locator_settle(struct jit_locator *locator, bool all)
{
    GHashTableIter runtimes;
    g_hash_table_iter_init(&runtimes, locator->runtimes);
    locator->is_impatient = false;
    for (struct jit_runtime *runtime;
         g_hash_table_iter_next(&runtimes, nullptr, (void **)&runtime);) {
        bool is_idle = clock_now() - runtime->last_sample > GRACE;
        if (all || (is_idle && kill((pid_t)runtime->pid, 0) != 0 && errno == ESRCH)) {
            settle(locator, runtime);
            g_hash_table_iter_remove(&runtimes);
        } else {
            locator->is_impatient |= !is_idle && jit_files_need_watching(runtime->files);
        }
    }
    profile_take_notes(locator->profile, locator->notes);
}
