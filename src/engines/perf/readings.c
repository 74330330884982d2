#include "engines/perf/readings.h"

#include <asm/perf_regs.h>

#include "engines/event_set.h"
#include "process/perf_records.h"

/* Every record has these: a sample at its start, and any other at its end. */
#define ORIGIN_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

struct origin {
    u32 pid, tid;
    u64 time, id;
};

constexpr u64 FIRST_REGISTERS = (1ULL << (PERF_REG_X86_IP + 1)) - 1;
constexpr u64 REGISTERS = FIRST_REGISTERS | 0xffULL << PERF_REG_X86_R8;

void readings_ask_for_stacks(struct perf_event_attr *attributes, u32 stack_size)
{
    /*
     * With the period in its samples, a software event would fire every time, whatever its period.
     */
    attributes->sample_type |= ORIGIN_FIELDS | (attributes->freq ? PERF_SAMPLE_PERIOD : 0) |
                               PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                               PERF_SAMPLE_STACK_USER;
    attributes->sample_id_all = true;
    attributes->exclude_callchain_user = true;
    attributes->exclude_callchain_kernel = attributes->exclude_kernel;
    attributes->sample_regs_user = REGISTERS;
    attributes->sample_stack_user = stack_size;
}

void readings_ask_for_switches(struct perf_event_attr *attributes)
{
    *attributes = (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                           .config = PERF_COUNT_SW_DUMMY,
                                           .sample_type = ORIGIN_FIELDS,
                                           .sample_id_all = true,
                                           .exclude_kernel = true,
                                           .context_switch = true,
                                           .task = true};
}

static struct origin read_origin(struct cursor *cursor, struct perf_event_header *header)
{
    struct origin origin;
    cursor_copy(cursor, header, sizeof *header);
    if (header->type != PERF_RECORD_SAMPLE)
        cursor_seek(cursor, header->size - sizeof origin);
    cursor_copy(cursor, &origin, sizeof origin);
    return origin;
}

u64 reading_time_of(struct bytes record)
{
    struct cursor cursor = cursor_over(record);
    return read_origin(&cursor, &(struct perf_event_header){}).time;
}

static enum reading_type type_of(struct perf_event_header header)
{
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        return READING_SAMPLE;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (!(header.misc & PERF_RECORD_MISC_SWITCH_OUT))
            return READING_RESUMED;
        return header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? READING_PREEMPTED
                                                                 : READING_BLOCKED;
    case PERF_RECORD_EXIT:
        return READING_EXITED;
    case PERF_RECORD_LOST:
        return READING_LOST;
    default:
        return READING_OTHER;
    }
}

struct reading *reading_new(struct bytes record, const struct perf_event_attr *source)
{
    struct cursor cursor = cursor_over(record);
    struct perf_event_header header;
    struct origin origin = read_origin(&cursor, &header);
    struct reading head = {type_of(header), origin.pid, origin.tid, .time = origin.time,
                           .id = origin.id};
    if (head.type != READING_SAMPLE)
        return g_memdup2(&head, sizeof head);

    head.is_in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    head.period = source->freq ? cursor_u64(&cursor) : 0;
    if (source->sample_type & PERF_SAMPLE_READ)
        cursor_bytes(&cursor, sizeof(struct event_totals));
    struct cursor chain = cursor_part(&cursor, cursor_u64(&cursor) * sizeof(u64));
    cursor_u64(&chain); /* PERF_CONTEXT_KERNEL */
    head.kernel_count = (u32)(cursor_left(&chain) / sizeof(u64));
    head.is_32_bit =
        perf_record_read_registers(&cursor, REGISTERS, head.is_in_kernel, &head.registers);
    /* The record has room for the whole size that was asked for, and then says how much is used. */
    struct bytes room = cursor_bytes(&cursor, cursor_u64(&cursor));
    u64 used = cursor_u64(&cursor);
    head.stack_size = (u32)MIN(used, room.size);
    head.is_stack_clipped = room.size && used == room.size;

    struct reading *reading = g_malloc(sizeof head + cursor_left(&chain) + head.stack_size);
    *reading = head;
    cursor_copy(&chain, reading->kernel_frames, cursor_left(&chain));
    if (head.stack_size)
        memcpy(reading->kernel_frames + head.kernel_count, room.data, head.stack_size);
    return reading;
}
