#include "symbols/jit_formats.h"

/* A line that is not an entry is passed over. It ends in a newline, which stops strtoull(). */
static void parse_line(struct jit_symbols *symbols, const char *line, const char *end,
                       struct span written)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    u64 numbers[2];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        line += strspn(line, " \t");
        if (!g_ascii_isxdigit(*line))
            return;
        numbers[i] = g_ascii_strtoull(line, (char **)&line, 16);
        if (*line != ' ' && *line != '\t')
            return;
    }
    line += strspn(line, " \t");
    while (end > line && g_ascii_isspace(end[-1]))
        end--;
    jit_symbols_add(symbols, (struct span){numbers[0], numbers[0] + numbers[1]}, written,
                    (struct bytes){(const u8 *)line, (size_t)(end - line)});
}

size_t perf_map_parse(struct jit_symbols *symbols, struct bytes bytes, struct span written,
                      u64 last_written)
{
    const char *text = (const char *)bytes.data, *line = text, *limit = text + bytes.size;
    for (const char *end; line < limit && (end = memchr(line, '\n', (size_t)(limit - line)));
         line = end + 1) {
        if (end + 1 == limit)
            written.start = MAX(written.start, last_written);
        parse_line(symbols, line, end, written);
    }
    return (size_t)(line - text);
}

enum {
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_FLAG_ARCH_TIMESTAMP = 1,
    RECORD_HEADER_SIZE = 16,
    JIT_CODE_LOAD = 0,
    JIT_CODE_MOVE = 1,
    JIT_CODE_DEBUG_INFO = 2,
};

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const u8 *)text, strlen(text)};
}

static void parse_code(struct jit_symbols *symbols, struct cursor *record, bool is_move,
                       struct span time)
{
    cursor_bytes(record, 16); /* the process, the thread and the mapping */
    u64 old_start = is_move ? cursor_u64(record) : 0;
    u64 start = cursor_u64(record), size = cursor_u64(record);
    cursor_u64(record); /* the function's number */
    const struct jit_symbol *moved =
        is_move ? jit_symbols_find(symbols, old_start, time).symbol : nullptr;
    const char *name = is_move ? (moved ? moved->name : "") : cursor_string(record);
    if (!record->broken)
        jit_symbols_add(symbols, (struct span){start, start + size}, time, bytes_of(name));
}

static void parse_lines(struct jit_symbols *symbols, struct cursor *record)
{
    cursor_u64(record); /* the function's address */
    const char *file = "";
    for (u64 count = cursor_u64(record); count; count--) {
        u64 address = cursor_u64(record);
        u32 line = cursor_u32(record);
        cursor_u32(record); /* the discriminator */
        const char *named = cursor_string(record);
        if (record->broken)
            return;
        file = g_str_equal(named, "\xff") ? file : named;
        jit_symbols_add_line(symbols, address, file, line);
    }
}

static size_t parse_header(struct jitdump *dump, struct bytes bytes)
{
    if (bytes.size < JITDUMP_HEADER_SIZE)
        return 0;
    struct cursor cursor = cursor_over(bytes);
    u32 magic = cursor_u32(&cursor);
    cursor_u32(&cursor); /* the version */
    u32 size = cursor_u32(&cursor);
    cursor_seek(&cursor, JITDUMP_HEADER_SIZE - sizeof(u64));
    dump->has_usable_times = !(cursor_u64(&cursor) & JITDUMP_FLAG_ARCH_TIMESTAMP);
    dump->is_invalid = magic != JITDUMP_MAGIC || size < JITDUMP_HEADER_SIZE;
    dump->has_header = !dump->is_invalid && size <= bytes.size;
    return dump->has_header ? size : 0;
}

size_t jitdump_parse(struct jitdump *dump, struct jit_symbols *symbols, struct bytes bytes,
                     struct span written)
{
    size_t used = dump->has_header ? 0 : parse_header(dump, bytes);
    while (dump->has_header && !dump->is_invalid && bytes.size - used >= RECORD_HEADER_SIZE) {
        struct cursor cursor = cursor_over((struct bytes){bytes.data + used, bytes.size - used});
        u32 type = cursor_u32(&cursor), size = cursor_u32(&cursor);
        u64 time = cursor_u64(&cursor);
        dump->is_invalid = size < RECORD_HEADER_SIZE;
        struct cursor record = cursor_part(&cursor, (u64)size - RECORD_HEADER_SIZE);
        if (record.broken)
            break;
        used += size;
        /* A time from another clock than that of the samples gives itself away by being ahead. */
        bool is_timed = dump->has_usable_times && time <= written.end;
        if (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)
            parse_code(symbols, &record, type == JIT_CODE_MOVE,
                       is_timed ? (struct span){time, time} : written);
        else if (type == JIT_CODE_DEBUG_INFO)
            parse_lines(symbols, &record);
    }
    return dump->is_invalid ? bytes.size : used;
}
