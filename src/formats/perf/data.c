/*
 * Each CPU's records come in bursts, and build ids come last. So one pass notes where each record
 * is, and a second takes them in order of time.
 */
#include "formats/perf/data.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/search.h"
#include "engines/triggers.h"
#include "formats/perf/events.h"
#include "formats/perf/kernel_names.h"
#include "formats/perf/sample.h"
#include "pipeline/pipeline.h"
#include "process/perf_records.h"
#include "profile/guesses.h"

#define KERNEL_PATH "[kernel.kallsyms]"
constexpr u64 CLOCK_DRIFT = 2 * SECOND;

enum {
    MAX_DEPTH = 1 << 14,
    NAMING_INTERVAL = 256, /* records */
};

struct reader {
    struct perf_file *file;
    struct profile *profile;
    struct pipeline *pipeline;
    struct processes *processes;
    struct kernel_names *kernel_names;
    GArray *places, *events; /* the second has, for each of the file's that has samples, its id */
    GHashTable *counts;      /* the last of each member of a group, by its id in the file */
    GArray *kernel_frames, *user_frames;
    struct walk lone_frame; /* of a sample that was never meant to have callers */
    u64 last_time, first_sample, damaged;
    u64 lost_records, lost_samples;
    bool is_from_here, is_x86, has_callers, has_groups;
};

static const struct perf_event *event_at(const struct reader *reader, guint index)
{
    return &g_array_index(reader->file->events, struct perf_event, index);
}

/* A record that has no time keeps its place in the file. */
static void note_place(void *context, struct bytes start, struct perf_place place)
{
    struct reader *reader = context;
    guint index = perf_record_event(reader->file, start);
    const struct perf_event_attr *attributes = &event_at(reader, index)->attributes;
    bool is_timed = attributes->sample_id_all || start.data[0] == PERF_RECORD_SAMPLE;
    reader->last_time = place.time =
        is_timed ? perf_record_time(attributes, start) : reader->last_time;
    if (start.data[0] == PERF_RECORD_SAMPLE) {
        reader->first_sample = MIN(reader->first_sample, place.time);
        g_array_index(g_array_set_size(reader->events, reader->file->events->len), u32, index) =
            true;
        reader->has_groups |= perf_event_reads_group(attributes);
    }
    g_array_append_val(reader->places, place);
}

static u32 add_event(struct profile *profile, const struct perf_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    const struct trigger *known = triggers;
    while (known->name && (known->type != attributes->type || known->config != attributes->config))
        known++;
    g_autofree char *by_number =
        g_strdup_printf("event-%u-%llu", attributes->type, (u64)attributes->config);
    return perf_add_event(profile, event->name         ? event->name
                                   : known == triggers ? "cpu-clock"
                                   : known->name       ? known->name
                                                       : by_number);
}

/*
 * The latest that a time in the file can be, since the Unix epoch. perf's clock is about the time
 * since a boot, which was this one or an earlier one. A copy's mtime is later than the original's.
 */
static u64 latest_date_of(const struct reader *reader, u64 time)
{
    u64 by_clock = time + clock_read(CLOCK_REALTIME) - clock_now() + CLOCK_DRIFT;
    return reader->is_from_here && time ? MIN(by_clock, reader->file->written_at)
                                        : reader->file->written_at;
}

/* A file with no build id must be the same inode, and older than the recording. */
static void identify(struct reader *reader, struct mapping *mapping)
{
    const char *listed = g_hash_table_lookup(reader->file->build_ids, mapping->path);
    if (!mapping->build_id && listed)
        mapping->build_id = g_ref_string_new(listed);
    mapping->time =
        latest_date_of(reader, mapping->time) - clock_read(CLOCK_REALTIME) + clock_now();
    if (!mapping->build_id && (!reader->is_from_here || (!mapping->inode && *mapping->path == '/' &&
                                                         !mapping->is_anonymous)))
        mapping->state = MAPPING_UNREADABLE;
}

static void take_change(struct reader *reader, struct bytes record, u64 time)
{
    auto_change change = {};
    if (!perf_record_parse_change(record, time, &change))
        return;
    struct mapping *mapping = &change.mapping;
    if (change.kind == CHANGE_MAP && g_str_has_prefix(mapping->path, KERNEL_PATH) &&
        !reader->kernel_names) {
        const char *id = mapping->build_id
                             ? mapping->build_id
                             : g_hash_table_lookup(reader->file->build_ids, KERNEL_PATH);
        reader->kernel_names = kernel_names_new(
            pipeline_locator(reader->pipeline), id, reader->file->host && reader->is_from_here,
            mapping->path + strlen(KERNEL_PATH), mapping->offset);
    }
    if (change.kind == CHANGE_MAP &&
        (mapping->span.start >> 63 || mapping->span.start >= mapping->span.end))
        return;
    if (change.kind == CHANGE_MAP)
        identify(reader, mapping);
    processes_queue(reader->processes, &change);
    processes_advance(reader->processes, time);
}

static void add_frame(GArray *frames, u64 frame)
{
    g_array_append_val(frames, frame);
}

/*
 * The first address of each context is exact. The kernel's frames are each put inside their calls.
 */
static void split_chain(struct reader *reader, const struct perf_sample *sample)
{
    GArray *kernel = g_array_set_size(reader->kernel_frames, 0),
           *user = g_array_set_size(reader->user_frames, 0);
    bool is_kernel = sample->is_in_kernel;
    for (struct cursor chain = cursor_over(sample->chain); cursor_left(&chain);) {
        u64 address = cursor_u64(&chain);
        if (address >= (u64)PERF_CONTEXT_MAX)
            is_kernel =
                address != (u64)PERF_CONTEXT_USER && address != (u64)PERF_CONTEXT_GUEST_USER;
        else if (is_kernel)
            add_frame(kernel, address - (kernel->len > 0));
        else
            add_frame(user, (address & FRAME_ADDRESS_MASK) | (user->len ? 0 : FRAME_EXACT));
    }
    if (!(sample->is_in_kernel ? kernel : user)->len)
        add_frame(sample->is_in_kernel ? kernel : user,
                  sample->is_in_kernel ? sample->ip
                                       : (sample->ip & FRAME_ADDRESS_MASK) | FRAME_EXACT);
}

/* The processor's record of calls has the place of each, the innermost first. */
static void take_branches(struct reader *reader, const struct perf_sample *sample)
{
    GArray *user = reader->user_frames;
    struct cursor branches = cursor_over(sample->branches);
    for (user->len = MIN(user->len, 1); cursor_left(&branches); cursor_u64(&branches)) {
        u64 from = cursor_u64(&branches), to = cursor_u64(&branches);
        if (!user->len)
            add_frame(user, (to & FRAME_ADDRESS_MASK) | FRAME_EXACT);
        add_frame(user, (from & FRAME_ADDRESS_MASK) | FRAME_EXACT);
    }
}

static const struct walk *unwind(struct reader *reader, const struct perf_event_attr *attributes,
                                 const struct perf_sample *sample, const struct process *process)
{
    bool has_copy = attributes->sample_type & PERF_SAMPLE_STACK_USER,
         has_branches = attributes->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    reader->has_callers |= attributes->sample_type & PERF_SAMPLE_CALLCHAIN;
    if (has_copy && reader->is_x86 && !sample->is_32_bit && sample->registers.known) {
        struct stack_piece piece = {sample->registers.value[REG_SP], sample->stack};
        return pipeline_unwind(
            reader->pipeline, process,
            &(struct raw_stack){.snapshot = &(struct snapshot){sample->registers, {&piece, 1}}});
    }
    if (has_branches && sample->branches.size)
        take_branches(reader, sample);
    struct raw_stack stack = {(const u64 *)reader->user_frames->data, reader->user_frames->len,
                              has_copy || has_branches ? CUT_NOT_RECORDED : CUT_FRAME_POINTER,
                              .is_foreign = true};
    const struct walk *walk =
        stack.frame_count ? pipeline_unwind(reader->pipeline, process, &stack) : nullptr;
    if (!walk || attributes->sample_type & PERF_SAMPLE_CALLCHAIN || !walk->count)
        return walk;
    reader->lone_frame = *walk;
    reader->lone_frame.cut = CUT_NONE;
    return &reader->lone_frame;
}

/* The sample of a group's leader stands for whatever each member has counted since the last. */
static void store_members(struct reader *reader, const struct perf_event_attr *attributes,
                          struct bytes counts, const struct task_label *task, struct raw_sample raw)
{
    for (struct cursor cursor = cursor_over(counts); cursor_left(&cursor);) {
        struct cursor member = cursor_part(&cursor, perf_count_size(attributes));
        u64 count = cursor_u64(&member), id = cursor_u64(&member);
        u64 before = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->counts, GSIZE_TO_POINTER(id)));
        g_hash_table_insert(reader->counts, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(count));
        raw.weight = count - before;
        raw.event = g_array_index(reader->events, u32, perf_file_event_of(reader->file, id));
        if (count > before)
            pipeline_store(reader->pipeline, task, &raw);
    }
}

static void take_sample(struct reader *reader, struct bytes record)
{
    guint index = perf_record_event(reader->file, record);
    const struct perf_event *event = event_at(reader, index);
    struct perf_sample sample;
    if (!perf_sample_parse(&event->attributes, record, &sample)) {
        reader->damaged += record.size;
        return;
    }
    split_chain(reader, &sample);
    const struct process *process = processes_get(reader->processes, sample.pid);
    struct kernel_stack kernel = {(const u64 *)reader->kernel_frames->data,
                                  reader->kernel_frames->len};
    const struct walk *walk = unwind(reader, &event->attributes, &sample, process);
    struct raw_sample raw = {sample.time, sample.period,
                             pipeline_stack(reader->pipeline, process, sample.time, walk, &kernel),
                             .event = g_array_index(reader->events, u32, index)};
    struct task_label task = process_label(process, sample.tid);
    if (!process_has_thread(process, sample.tid) && g_str_equal(task.name.text, "[exited]"))
        g_snprintf(task.name.text, sizeof task.name.text, sample.tid ? ":%d" : "swapper",
                   (int)sample.tid);
    if (perf_event_reads_group(&event->attributes))
        store_members(reader, &event->attributes, sample.counts, &task, raw);
    else
        pipeline_store(reader->pipeline, &task, &raw);
    reader->profile->facts.duration = sample.time - reader->first_sample;
}

static void take_record(struct reader *reader, struct perf_place place)
{
    struct bytes record = perf_file_fetch(reader->file, place);
    struct cursor cursor = cursor_over(record);
    u32 type = (u32)cursor_u64(&cursor);
    if (type == PERF_RECORD_SAMPLE)
        take_sample(reader, record);
    else if (type == PERF_RECORD_LOST_SAMPLES)
        reader->lost_samples += cursor_u64(&cursor);
    else if (type == PERF_RECORD_LOST)
        reader->lost_records += (cursor_u64(&cursor), cursor_u64(&cursor)); /* after an id */
    else
        take_change(reader, record, place.time);
}

static void note_facts(struct reader *reader)
{
    struct profile *profile = reader->profile;
    const struct perf_file *file = reader->file;
    profile->facts.engine = profile_add_string(profile, "perf record");
    profile->facts.command = profile_add_string(profile, file->command ? file->command : "");
    u64 end = latest_date_of(reader, reader->first_sample + profile->facts.duration);
    profile->facts.start_time = end - MIN(end, profile->facts.duration);
    profile->facts.frequency = profile_guess_frequency(profile);
    /* Newer versions of perf report the same losses both ways. */
    profile->facts.lost = MAX(reader->lost_records, reader->lost_samples);
    profile->damaged_bytes = reader->damaged;
    profile->hides_cuts = !reader->has_callers;
    if (file->is_cut)
        profile_add_note(profile,
                         "the file is cut off or damaged, and the records before that were read");
}

static void read_records(struct reader *reader, const struct debug_options *debug)
{
    const struct perf_file *file = reader->file;
    struct utsname here;
    uname(&here);
    reader->is_from_here = !file->host || (g_str_equal(file->host, here.nodename) &&
                                           g_strcmp0(file->release, here.release) == 0);
    reader->is_x86 = !file->machine || g_str_equal(file->machine, "x86_64");
    owned(pipeline) pipeline = reader->pipeline =
        pipeline_new(reader->profile, &(struct pipeline_options){MAX_DEPTH, false, *debug});
    reader->processes = processes_new_of_past();
    pipeline_set_start(pipeline, reader->first_sample);
    locator_set_kernel_base(pipeline_locator(pipeline), 0);
    for (guint i = 0; i < file->events->len; i++) {
        u32 *id = &g_array_index(g_array_set_size(reader->events, file->events->len), u32, i);
        *id = *id || reader->has_groups ? add_event(reader->profile, event_at(reader, i)) : 0;
    }
    array_sort_by_address(reader->places);
    for (guint i = 0; i < reader->places->len; i++) {
        take_record(reader, g_array_index(reader->places, struct perf_place, i));
        if (i % NAMING_INTERVAL == 0)
            locator_collect_names(pipeline_locator(pipeline), false);
    }
    locator_collect_names(pipeline_locator(pipeline), true);
    if (reader->kernel_names)
        kernel_names_finish(reader->kernel_names, reader->profile);
    processes_free(reader->processes);
}

struct profile *perf_data_read(struct source *source, const struct debug_options *debug,
                               GError **error)
{
    owned(perf_file) file = perf_file_open(source, error);
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct perf_place)),
                      events = g_array_new(false, true, sizeof(u32));
    g_autoptr(GArray) kernel_frames = g_array_new(false, false, sizeof(u64)),
                      user_frames = g_array_new(false, false, sizeof(u64));
    g_autoptr(GHashTable) counts = g_hash_table_new(nullptr, nullptr);
    struct reader reader = {file,        .places = places,           events, counts, kernel_frames,
                            user_frames, .first_sample = G_MAXUINT64};
    if (!file || !perf_file_scan(file, note_place, &reader, error))
        return nullptr;
    reader.profile = profile_new();
    read_records(&reader, debug);
    note_facts(&reader);
    return reader.profile;
}
