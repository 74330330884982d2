#include "base/naming.h"
#include "formats/foreign.h"
#include "formats/pprof.h"
#include "pprof.pb-c.h"

struct reader {
    const Pprof__Profile *message;
    struct profile *profile;
    GHashTable *mappings, *functions; /* from an id in the file to its message */
    GHashTable *locations;            /* from an id in the file to that in the profile */
    u32 *strings;                     /* the same; 0 until one is used */
};

static u32 string(const struct reader *reader, u64 index)
{
    if (index >= reader->message->n_strings)
        return 0;
    ProtobufCBinaryData bytes = reader->message->strings[index];
    if (!reader->strings[index] && bytes.len && *bytes.data) {
        g_autofree char *text = g_strndup((const char *)bytes.data, bytes.len);
        reader->strings[index] = profile_add_string(reader->profile, text);
    }
    return reader->strings[index];
}

static const char *text(const struct reader *reader, u64 index)
{
    return profile_string(reader->profile, string(reader, index));
}

static u32 add_location(const struct reader *reader, const Pprof__Location *location)
{
    struct profile *profile = reader->profile;
    const Pprof__Mapping *mapping =
        g_hash_table_lookup(reader->mappings, GSIZE_TO_POINTER(location->mapping));
    const char *path = mapping ? text(reader, mapping->path) : "";
    u32 frame = 0;
    for (size_t i = location->n_lines; i-- > 0;) {
        const Pprof__Function *function =
            g_hash_table_lookup(reader->functions, GSIZE_TO_POINTER(location->lines[i]->function));
        u32 name =
            function ? string(reader, function->name ? function->name : function->symbol) : 0;
        if (name)
            frame =
                profile_add_frame(profile, (struct frame){name, string(reader, function->file),
                                                          (u32)location->lines[i]->line, frame});
    }
    if (!frame) {
        g_autofree char *name =
            *path ? g_strdup_printf("[%s]", file_name(path))
                  : g_strdup_printf("0x%" G_GINT64_MODIFIER "x", location->address);
        frame = profile_add_frame(profile, (struct frame){profile_add_string(profile, name)});
    }
    u32 marker =
        foreign_add_marker(profile, profile_string(profile, profile_frame(profile, frame)->name));
    if (marker)
        return marker;
    enum module_kind kind = g_str_has_prefix(path, "[kernel") ? MODULE_KERNEL
                            : g_str_equal(path, "[jit]")      ? MODULE_GENERATED
                                                              : MODULE_FILE;
    struct module module = {kind, mapping ? string(reader, mapping->path) : 0,
                            mapping ? string(reader, mapping->build_id) : 0};
    struct location place = {location->address ? location->address : MADE_UP_ADDRESS(frame),
                             profile_add_module(profile, module)};
    return profile_add_named_location(profile, place, frame);
}

static u32 add_thread(const struct reader *reader, const Pprof__Sample *sample)
{
    struct thread thread = {};
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        const char *key = text(reader, label->key);
        if (g_str_equal(key, "thread") || g_str_equal(key, "thread_name"))
            thread.name = string(reader, label->text);
        else if (g_str_equal(key, "process"))
            thread.process_name = string(reader, label->text);
        else if (g_str_equal(key, "pid"))
            thread.pid = (u32)label->number;
        else if (g_str_equal(key, "tid"))
            thread.tid = (u32)label->number;
    }
    return profile_add_thread(reader->profile, thread);
}

static u32 add_event(const struct reader *reader, const Pprof__ValueType *type)
{
    const char *name = text(reader, type->name), *unit = text(reader, type->unit);
    return profile_add_named_event(reader->profile, name, g_str_equal(unit, "count") ? name : unit);
}

/*
 * Gives each type its event. One that only counts the samples has none, unless it is the default.
 * Returns the index of that one, or the number of types.
 */
static size_t list_events(const struct reader *reader, u32 *events)
{
    const Pprof__Profile *message = reader->message;
    Pprof__ValueType **types = message->sample_types;
    size_t count = message->n_sample_types, chosen = count - 1, counter = count;
    for (size_t i = 0; i < count; i++) {
        if (message->default_sample_type && types[i]->name == message->default_sample_type)
            chosen = i;
        if (g_str_equal(text(reader, types[i]->name), "samples"))
            counter = i;
    }
    events[chosen] = add_event(reader, types[chosen]);
    for (size_t i = 0; i < count; i++)
        if (i != counter)
            events[i] = add_event(reader, types[i]);
    return counter;
}

static bool add_samples(const struct reader *reader, GError **error)
{
    const Pprof__Profile *message = reader->message;
    g_autofree u32 *events = g_new0(u32, message->n_sample_types);
    size_t counter = list_events(reader, events);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(u32));
    u64 total = 0;
    for (size_t i = 0; i < message->n_samples; i++, frames->len = 0) {
        const Pprof__Sample *each = message->samples[i];
        for (size_t j = 0; j < each->n_locations; j++) {
            u32 location = GPOINTER_TO_UINT(
                g_hash_table_lookup(reader->locations, GSIZE_TO_POINTER(each->locations[j])));
            if (!location)
                return fail(
                    error,
                    "this pprof file is damaged: a sample has a location that is not listed");
            g_array_append_val(frames, location);
        }
        struct sample sample = {.count = counter < each->n_values && each->values[counter] > 0
                                             ? (u64)each->values[counter]
                                             : 1,
                                .stack = foreign_add_stack(reader->profile, frames)};
        sample.thread = add_thread(reader, each);
        for (size_t j = 0; j < MIN(each->n_values, message->n_sample_types); j++) {
            if (each->values[j] < 0)
                return fail(error, "this pprof file has negative values, as a difference has: give "
                                   "the two profiles to 'wick diff'");
            sample.weight = (u64)each->values[j];
            sample.event = events[j]; /* NOLINT(*ArrayBound) */
            if (!sample.event || !sample.weight)
                continue;
            if (!foreign_add_weight(&total, sample.weight, error))
                return false;
            g_array_append_val(reader->profile->samples, sample);
        }
    }
    return true;
}

static struct profile *convert(const Pprof__Profile *message, GError **error)
{
    owned(profile) profile = foreign_profile_new("pprof");
    profile->is_aggregate = true;
    profile->facts.start_time = message->start_time;
    profile->facts.duration = message->duration;
    g_autoptr(GHashTable) mappings = g_hash_table_new(nullptr, nullptr),
                          functions = g_hash_table_new(nullptr, nullptr),
                          locations = g_hash_table_new(nullptr, nullptr);
    g_autofree u32 *strings = g_new0(u32, message->n_strings);
    struct reader reader = {message, profile, mappings, functions, locations, strings};
    for (size_t i = 0; i < message->n_mappings; i++)
        g_hash_table_insert(mappings, GSIZE_TO_POINTER(message->mappings[i]->id),
                            message->mappings[i]);
    for (size_t i = 0; i < message->n_functions; i++)
        g_hash_table_insert(functions, GSIZE_TO_POINTER(message->functions[i]->id),
                            message->functions[i]);
    for (size_t i = 0; i < message->n_locations; i++)
        g_hash_table_insert(locations, GSIZE_TO_POINTER(message->locations[i]->id),
                            GUINT_TO_POINTER(add_location(&reader, message->locations[i])));
    return add_samples(&reader, error) ? g_steal_pointer(&profile) : nullptr;
}

/* Two bytes of a message can stand for a hundred in memory. */
struct allowance {
    const struct source *source;
    GError *error;
    size_t unchecked;
};

static void *allocate(void *context, size_t size)
{
    struct allowance *allowance = context;
    if ((allowance->unchecked += size) >> 20 && !allowance->error) {
        allowance->unchecked = 0;
        source_check(allowance->source, &allowance->error);
    }
    return allowance->error ? nullptr : malloc(size);
}

static void release(void *, void *memory)
{
    free(memory);
}

struct profile *pprof_read(struct source *source, GError **error)
{
    g_autoptr(GByteArray) bytes = source_read_all(source, error);
    if (!bytes)
        return nullptr;
    struct allowance allowance = {source};
    ProtobufCAllocator allocator = {allocate, release, &allowance};
    Pprof__Profile *message = source_is_cut(source)
                                  ? nullptr
                                  : pprof__profile__unpack(&allocator, bytes->len, bytes->data);
    struct profile *profile = nullptr;
    if (allowance.error)
        g_propagate_error(error, allowance.error);
    else if (message && message->n_sample_types && message->n_strings)
        profile = convert(message, error);
    else
        fail(error, "not a wick recording, and not a whole pprof file: its names come last, so a "
                    "part of one is of no use");
    if (message)
        pprof__profile__free_unpacked(message, &allocator);
    return profile;
}
