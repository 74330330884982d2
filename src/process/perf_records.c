#include "process/perf_records.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include "object/notes.h"

static void parse_identity(struct cursor *cursor, bool has_build_id, struct mapping *mapping)
{
    enum {
        IDENTITY_SIZE = 24
    };
    struct cursor identity = cursor_part(cursor, IDENTITY_SIZE);
    if (has_build_id) {
        u8 size = (u8)cursor_u32(&identity);
        g_autofree char *build_id = build_id_format(cursor_bytes(&identity, size));
        mapping->build_id = g_ref_string_new(build_id);
    } else {
        u32 major = cursor_u32(&identity);
        mapping->device = makedev(major, cursor_u32(&identity));
        mapping->inode = cursor_u64(&identity);
        mapping->generation = cursor_u32(&identity);
    }
    cursor_u64(cursor); /* protection and flags */
}

/* One of data, which `perf record` asks for too, holds no code. */
static bool parse_mapping(struct cursor *cursor, struct perf_event_header header,
                          struct mapping *mapping)
{
    cursor_u32(cursor); /* the thread */
    mapping->span.start = cursor_u64(cursor);
    mapping->span.end = mapping->span.start + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    if (header.type == PERF_RECORD_MMAP2)
        parse_identity(cursor, header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID, mapping);
    mapping_set_name(mapping, cursor_string(cursor));
    bool is_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return !cursor->broken && !(header.misc & PERF_RECORD_MISC_MMAP_DATA) &&
           (mapping->span.start < mapping->span.end || is_kernel);
}

bool perf_record_parse_change(struct bytes record, u64 time, struct change *change)
{
    struct cursor cursor = cursor_over(record);
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof header);
    *change = (struct change){.time = time, .pid = cursor_u32(&cursor)};

    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        change->kind = CHANGE_MAP;
        change->mapping.time = time;
        return parse_mapping(&cursor, header, &change->mapping);
    case PERF_RECORD_COMM:
        change->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
        change->tid = cursor_u32(&cursor);
        g_strlcpy(change->name.text, cursor_string(&cursor), sizeof change->name.text);
        return !cursor.broken;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        change->kind = header.type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
        change->parent_pid = cursor_u32(&cursor);
        change->tid = cursor_u32(&cursor);
        change->parent_tid = cursor_u32(&cursor);
        return !cursor.broken;
    default:
        return false;
    }
}

bool perf_record_read_registers(struct cursor *cursor, u64 mask, bool is_in_kernel,
                                struct registers *registers)
{
    static const u8 first[] = {REG_AX, REG_BX, REG_CX, REG_DX, REG_SI,
                               REG_DI, REG_BP, REG_SP, REG_PC};
    u64 abi = cursor_u64(cursor), *values = registers->value;
    for (mask = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask; mask; mask &= mask - 1) {
        u32 number = (u32)__builtin_ctzll(mask), numbered = number - PERF_REG_X86_R8;
        u32 reg = number < sizeof first ? first[number]
                  : numbered < 8        ? REG_8 + numbered
                                        : REG_NONE;
        u64 value = cursor_u64(cursor);
        if (reg != REG_NONE)
            values[reg] = value, registers->known |= REG_BIT(reg);
    }
    /* A worker that the kernel runs inside a process has never been in user space. */
    registers->known = values[REG_SP] ? registers->known : 0;
    /* A thread in a system call is at that instruction, which may be the last of its function. */
    if (is_in_kernel && values[REG_CX] == values[REG_PC])
        values[REG_PC] -= SYSCALL_LENGTH;
    return abi == PERF_SAMPLE_REGS_ABI_32;
}
