#include <libdeflate.h>

#include "base/clock.h"
#include "formats/pprof.h"
#include "pprof.pb-c.h"
#include "process/binary.h"
#include "profile/calltree.h"

enum {
    COMPRESSION_LEVEL = 3
};

/* Each table has only what the samples use. Its ids are those of its keys. */
struct writer {
    const struct profile *profile;
    struct intern strings, mapping_keys, function_keys, location_keys;
    GPtrArray *samples, *mappings, *functions, *locations;
    GPtrArray *memory; /* all that the messages point to */
};

GArray *pprof_sum(const struct profile *profile, bool keeps_threads)
{
    GArray *sums = g_array_new(false, true, sizeof(struct sample));
    struct intern keys;
    intern_init(&keys, sizeof(struct pair));
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct pair key = {sample->stack + 1,
                           keeps_threads ? sample->thread
                                         : profile_thread(profile, sample->thread)->process_name};
        u32 id = intern_add(&keys, key);
        struct sample *sum =
            &g_array_index(g_array_set_size(sums, MAX(sums->len, id)), struct sample, id - 1);
        *sum = (struct sample){.count = sum->count + profile_count_of(profile, sample),
                               sum->weight + sample->weight,
                               sample->stack,
                               sample->thread,
                               sample->event};
    }
    intern_clear(&keys);
    return sums;
}

static void *keep(struct writer *writer, const void *data, size_t size)
{
    g_ptr_array_add(writer->memory, data ? g_memdup2(data, size) : g_malloc(size));
    return writer->memory->pdata[writer->memory->len - 1];
}

static u64 add_text(struct writer *writer, const char *text)
{
    return intern_add_string(&writer->strings, text, strlen(text));
}

static u64 add_string(struct writer *writer, u32 id)
{
    return add_text(writer, profile_string(writer->profile, id));
}

/* Its addresses are link-time ones, so it starts at 0. Its names are final. */
static Pprof__Mapping *add_mapping(struct writer *writer, u32 id)
{
    u32 key = intern_add(&writer->mapping_keys, id);
    if (key > writer->mappings->len) {
        const struct module *module = profile_module(writer->profile, id);
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = key;
        mapping.path = add_string(writer, module->path);
        mapping.build_id =
            add_text(writer, binary_build_id_in(profile_string(writer->profile, module->identity)));
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined_calls =
            true;
        g_ptr_array_add(writer->mappings, keep(writer, &mapping, sizeof mapping));
    }
    return writer->mappings->pdata[key - 1];
}

static Pprof__Line *add_line(struct writer *writer, const struct frame *frame)
{
    struct pair key = {frame->name + 1, frame->file};
    Pprof__Line line = PPROF__LINE__INIT;
    line.function = intern_add(&writer->function_keys, key);
    line.line = frame->line;
    if (line.function > writer->functions->len) {
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = line.function;
        function.name = add_string(writer, frame->name);
        function.file = add_string(writer, frame->file);
        g_ptr_array_add(writer->functions, keep(writer, &function, sizeof function));
    }
    return keep(writer, &line, sizeof line);
}

static u64 add_location(struct writer *writer, u32 id)
{
    const struct profile *profile = writer->profile;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = intern_add(&writer->location_keys, id);
    if (location.id <= writer->locations->len)
        return location.id;
    const struct module *module = profile_module_of(profile, id);
    if (module->path && module->kind != MODULE_CUT && module->kind != MODULE_WAIT) {
        Pprof__Mapping *mapping = add_mapping(writer, profile_location(profile, id)->module);
        location.mapping = mapping->id;
        location.address = profile_real_address(profile, id);
        mapping->end = MAX(mapping->end, location.address + 1);
    }
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (u32 frame = profile_frame_of(profile, id); frame;
         frame = profile_frame(profile, frame)->inlined_into)
        g_ptr_array_add(lines, add_line(writer, profile_frame(profile, frame)));
    location.n_lines = lines->len;
    location.lines = keep(writer, lines->pdata, lines->len * sizeof(void *));
    g_ptr_array_add(writer->locations, keep(writer, &location, sizeof location));
    return location.id;
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, u32 text,
                      u32 number)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    if (!text && !number)
        return;
    label.key = add_text(writer, key);
    label.text = add_string(writer, text);
    label.number = number;
    sample->labels[sample->n_labels++] = keep(writer, &label, sizeof label);
}

static void add_sample(struct writer *writer, const struct sample *sum, size_t value_count)
{
    const struct profile *profile = writer->profile;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    for (u32 stack = sum->stack; stack; stack = profile_stack(profile, stack)->caller)
        sample.n_locations++;
    uint64_t *location = sample.locations =
        keep(writer, nullptr, sample.n_locations * sizeof *location);
    for (u32 stack = sum->stack; stack; stack = profile_stack(profile, stack)->caller)
        *location++ = add_location(writer, profile_stack(profile, stack)->location);
    int64_t values[] = {(int64_t)sum->count, (int64_t)sum->weight};
    sample.n_values = value_count;
    sample.values = keep(writer, values + 2 - value_count, value_count * sizeof *values);
    const struct thread *thread = profile_thread(profile, sum->thread);
    sample.labels = keep(writer, nullptr, 4 * sizeof(void *));
    add_label(writer, &sample, "thread", thread->name, 0);
    add_label(writer, &sample, "process", thread->process_name, 0);
    add_label(writer, &sample, "pid", 0, thread->pid);
    add_label(writer, &sample, "tid", 0, thread->tid);
    g_ptr_array_add(writer->samples, keep(writer, &sample, sizeof sample));
}

static Pprof__ValueType *add_type(struct writer *writer, const char *name, const char *unit)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.name = add_text(writer, name);
    type.unit = add_text(
        writer, g_str_equal(unit, "nanoseconds") || g_str_equal(unit, "bytes") ? unit : "count");
    return keep(writer, &type, sizeof type);
}

/* pprof takes the first mapping for the program. No more can be added after this. */
static void put_program_first(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    u32 earliest = G_MAXUINT32, index = 0;
    for (u32 i = 0; i < writer->mappings->len; i++) {
        u32 id = *intern_key(&writer->mapping_keys, u32, i + 1);
        if (id < earliest && node_kind_of(profile, profile_module(profile, id)) == NODE_PROGRAM) {
            earliest = id;
            index = i;
        }
    }
    if (index)
        g_ptr_array_insert(writer->mappings, 0, g_ptr_array_steal_index(writer->mappings, index));
}

static GBytes *pack(struct writer *writer, Pprof__Profile *message, size_t *plain_size)
{
    message->n_samples = writer->samples->len;
    message->samples = (void *)writer->samples->pdata;
    message->n_mappings = writer->mappings->len;
    message->mappings = (void *)writer->mappings->pdata;
    message->n_locations = writer->locations->len;
    message->locations = (void *)writer->locations->pdata;
    message->n_functions = writer->functions->len;
    message->functions = (void *)writer->functions->pdata;
    message->n_strings = writer->strings.count;
    message->strings = keep(writer, nullptr, message->n_strings * sizeof *message->strings);
    for (u32 i = 0; i < message->n_strings; i++)
        message->strings[i] = (ProtobufCBinaryData){strlen(intern_string(&writer->strings, i)),
                                                    (u8 *)intern_string(&writer->strings, i)};
    *plain_size = pprof__profile__get_packed_size(message);
    u8 *plain = keep(writer, nullptr, *plain_size);
    pprof__profile__pack(message, plain);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    size_t room = libdeflate_gzip_compress_bound(compressor, *plain_size);
    void *packed = g_malloc(room);
    size_t size = libdeflate_gzip_compress(compressor, plain, *plain_size, packed, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(g_realloc(packed, size), size);
}

GBytes *pprof_write(const struct profile *profile, const struct sample *sums, size_t count,
                    size_t *plain_size)
{
    g_autoptr(GPtrArray) samples = g_ptr_array_new(), mappings = g_ptr_array_new(),
                         functions = g_ptr_array_new(), locations = g_ptr_array_new(),
                         memory = g_ptr_array_new_with_free_func(g_free);
    struct writer writer = {profile, .samples = samples, mappings, functions, locations, memory};
    intern_init_strings(&writer.strings);
    intern_init(&writer.mapping_keys, sizeof(u32));
    intern_init(&writer.function_keys, sizeof(struct pair));
    intern_init(&writer.location_keys, sizeof(u32));

    /* Its values are whole numbers. */
    const char *name = profile->weight_scale > 1
                           ? "millionths"
                           : profile_string(profile, profile_main_event(profile)->name);
    Pprof__ValueType *types[] = {
        add_type(&writer, "samples", "count"),
        add_type(&writer, name, profile_string(profile, profile_main_event(profile)->unit))};
    Pprof__Profile message = PPROF__PROFILE__INIT;
    message.n_sample_types = g_str_equal(name, "samples") ? 1 : 2;
    message.sample_types = types;
    message.period_type = types[1];
    message.period = profile_is_of_time(profile) && profile->facts.frequency
                         ? SECOND / profile->facts.frequency
                         : 1;
    message.start_time = profile->facts.start_time;
    message.duration = profile->facts.duration;
    for (size_t i = 0; i < count; i++)
        add_sample(&writer, &sums[i], message.n_sample_types);
    put_program_first(&writer);
    GBytes *packed = pack(&writer, &message, plain_size);
    struct intern *tables[] = {&writer.strings, &writer.mapping_keys, &writer.function_keys,
                               &writer.location_keys};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        intern_clear(tables[i]);
    return packed;
}
