/* The layouts are those of perf_event_open(2). */
#include "formats/perf/sample.h"

#include "process/perf_records.h"

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
/* Other records end in these. */
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

enum {
    BRANCH_SIZE = 3 * WORD,
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
};

static u64 size_of(u64 fields)
{
    return (u64)__builtin_popcountll(fields) * WORD;
}

/* The field after those in `before` of a sample, or before those in `after` of another record. */
static u64 read_field(const struct perf_event_attr *attributes, struct bytes record, u64 before,
                      u64 after)
{
    struct cursor cursor = cursor_over(record);
    bool is_sample = cursor_u32(&cursor) == PERF_RECORD_SAMPLE;
    cursor_seek(&cursor, is_sample ? WORD + size_of(attributes->sample_type & before)
                                   : record.size - WORD - size_of(attributes->sample_type & after));
    return is_sample || attributes->sample_id_all ? cursor_u64(&cursor) : 0;
}

/* perf sees to it that all events have their ids in the same place. */
guint perf_record_event(const struct perf_file *file, struct bytes record)
{
    const struct perf_event_attr *first =
        &g_array_index(file->events, struct perf_event, 0).attributes;
    if (file->events->len == 1 || !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return 0;
    return perf_file_event_of(
        file, first->sample_type & PERF_SAMPLE_IDENTIFIER
                  ? read_field(first, record, 0, 0)
                  : read_field(first, record, BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                               AFTER_ID));
}

u64 perf_record_time(const struct perf_event_attr *attributes, struct bytes record)
{
    return attributes->sample_type & PERF_SAMPLE_TIME
               ? read_field(attributes, record, BEFORE_TIME, AFTER_ID | PERF_SAMPLE_ID)
               : 0;
}

static struct bytes read_array(struct cursor *cursor, u64 count, u64 size)
{
    return cursor_bytes(cursor, MIN(count, G_MAXUINT32) * size);
}

bool perf_event_reads_group(const struct perf_event_attr *attributes)
{
    return (attributes->sample_type & PERF_SAMPLE_READ) &&
           (attributes->read_format & PERF_FORMAT_GROUP) &&
           (attributes->read_format & PERF_FORMAT_ID);
}

size_t perf_count_size(const struct perf_event_attr *attributes)
{
    return WORD + size_of(attributes->read_format & (PERF_FORMAT_ID | FORMAT_LOST));
}

static struct bytes read_counts(struct cursor *cursor, const struct perf_event_attr *attributes)
{
    u64 format = attributes->read_format,
        count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    cursor_bytes(cursor, size_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                           PERF_FORMAT_TOTAL_TIME_RUNNING)));
    return read_array(cursor, count, perf_count_size(attributes));
}

bool perf_sample_parse(const struct perf_event_attr *attributes, struct bytes record,
                       struct perf_sample *sample)
{
    u64 fields = attributes->sample_type;
    struct cursor cursor = cursor_over(record);
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof header);
    u16 mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    *sample = (struct perf_sample){.is_in_kernel = mode != PERF_RECORD_MISC_USER &&
                                                   mode != PERF_RECORD_MISC_GUEST_USER};
    cursor_bytes(&cursor, size_of(fields & PERF_SAMPLE_IDENTIFIER));
    sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&cursor) : 0;
    sample->pid = fields & PERF_SAMPLE_TID ? cursor_u32(&cursor) : 0;
    sample->tid = fields & PERF_SAMPLE_TID ? cursor_u32(&cursor) : 0;
    sample->time = fields & PERF_SAMPLE_TIME ? cursor_u64(&cursor) : 0;
    cursor_bytes(&cursor, size_of(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor)
                     : attributes->freq          ? 1
                                                 : attributes->sample_period;
    if (fields & PERF_SAMPLE_READ)
        sample->counts = read_counts(&cursor, attributes);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        sample->chain = read_array(&cursor, cursor_u64(&cursor), WORD);
    if (fields & PERF_SAMPLE_RAW)
        cursor_bytes(&cursor, cursor_u32(&cursor));
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        u64 count = cursor_u64(&cursor);
        cursor_bytes(&cursor,
                     size_of(attributes->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
        sample->branches = read_array(&cursor, count, BRANCH_SIZE);
        read_array(&cursor, count, size_of(attributes->branch_sample_type & BRANCH_COUNTERS));
    }
    if (fields & PERF_SAMPLE_REGS_USER)
        sample->is_32_bit = perf_record_read_registers(&cursor, attributes->sample_regs_user,
                                                       sample->is_in_kernel, &sample->registers);
    if (fields & PERF_SAMPLE_STACK_USER) {
        sample->stack = cursor_bytes(&cursor, cursor_u64(&cursor));
        u64 used = sample->stack.size ? cursor_u64(&cursor) : 0;
        sample->stack.size = MIN(sample->stack.size, used);
    }
    return !cursor.broken;
}
