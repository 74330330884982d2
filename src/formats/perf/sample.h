/* The fields of a record in perf.data, which its event's attributes choose. */
#pragma once

#include "formats/perf/file.h"
#include "isa/registers.h"

struct perf_sample {
    u64 ip, time, period;
    u32 pid, tid;
    bool is_in_kernel, is_32_bit;
    struct bytes counts;        /* of a group: each member's starts with a u64 count and id */
    struct bytes chain;         /* of u64 addresses and marks of context */
    struct bytes branches;      /* each is a u64 from, to and flags */
    struct registers registers; /* of x86, in user space */
    struct bytes stack;
};

bool perf_event_reads_group(const struct perf_event_attr *attributes);
size_t perf_count_size(const struct perf_event_attr *attributes);

/* The index of any record's event. */
guint perf_record_event(const struct perf_file *file, struct bytes record);

/* Of any record; 0 if it has none. The start of a sample is enough. */
u64 perf_record_time(const struct perf_event_attr *attributes, struct bytes record);

/* False if it is damaged. */
bool perf_sample_parse(const struct perf_event_attr *attributes, struct bytes record,
                       struct perf_sample *sample);
