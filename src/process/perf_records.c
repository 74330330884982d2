#include "process/perf_records.h"

#include <linux/perf_event.h>
#include <sys/sysmacros.h>

#include "object/notes.h"

static void parse_mapping(struct cursor *cursor, bool has_build_id, struct mapping *mapping)
{
    enum {
        IDENTITY_SIZE = 24
    };
    mapping->span.start = cursor_u64(cursor);
    mapping->span.end = mapping->span.start + cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);

    struct cursor identity = cursor_part(cursor, IDENTITY_SIZE);
    if (has_build_id) {
        u8 size = (u8)cursor_u32(&identity);
        g_autofree char *build_id = build_id_format(cursor_bytes(&identity, size));
        mapping->build_id = g_intern_string(build_id);
    } else {
        u32 major = cursor_u32(&identity);
        mapping->device = makedev(major, cursor_u32(&identity));
        mapping->inode = cursor_u64(&identity);
    }
    cursor_u64(cursor); /* protection and flags */
    mapping_set_name(mapping, cursor_string(cursor));
}

bool perf_record_parse_change(struct bytes record, struct change *change)
{
    struct cursor cursor = cursor_over(record), tail = cursor;
    struct perf_event_header header;
    cursor_copy(&cursor, &header, sizeof header);
    cursor_seek(&tail, record.size - sizeof(u64));
    *change = (struct change){.time = cursor_u64(&tail), .pid = cursor_u32(&cursor)};

    switch (header.type) {
    case PERF_RECORD_MMAP2:
        change->kind = CHANGE_MAP;
        change->mapping.time = change->time;
        cursor_u32(&cursor); /* the thread */
        parse_mapping(&cursor, header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &change->mapping);
        return !cursor.broken && change->mapping.span.start < change->mapping.span.end;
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
