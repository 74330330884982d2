/*
 * Each column is a line: its name, its count of rows, and its numbers with nothing between them.
 *
 * A number is stored as its difference from the one before, 2n for n >= 0 and -2n-1 for n < 0, five
 * bits to a character and the lowest first. A sixth bit says that more follow. The 64 characters
 * run from '?' to '~', so none can end the script element that holds them.
 */
#include "views/page/columns.h"

enum {
    FIRST_DIGIT = '?',
    DIGIT_BITS = 5,
    MORE = 1 << DIGIT_BITS,
};

static void put_difference(FILE *out, u64 difference)
{
    u64 rest = (s64)difference < 0 ? ~(difference << 1) : difference << 1;
    for (; rest >= MORE; rest >>= DIGIT_BITS)
        putc_unlocked(FIRST_DIGIT + MORE + (int)(rest % MORE), out);
    putc_unlocked(FIRST_DIGIT + (int)rest, out);
}

struct column {
    const char *name;
    const void *rows;
    u32 count;
    size_t row_size, offset, size;
};

static void put_column(FILE *out, const struct column *column)
{
    fprintf(out, "%s %u ", column->name, column->count);
    u64 previous = 0;
    for (u32 i = 0; i < column->count; i++) {
        const void *field = (const u8 *)column->rows + i * column->row_size + column->offset;
        u64 value = column->size == sizeof(u64) ? *(const u64 *)field : *(const u32 *)field;
        put_difference(out, value - previous);
        previous = value;
    }
    putc('\n', out);
}

#define FIELD(type, field) \
    sizeof(struct type), offsetof(struct type, field), G_SIZEOF_MEMBER(struct type, field)
#define OF_TABLE(row, field) \
    G_STRINGIFY(row.field), tables->row##s.keys, tables->row##s.count, FIELD(page_##row, field)
#define OF_SAMPLES(field) \
    "sample." #field, tables->samples->data, tables->samples->len, FIELD(sample, field)

void columns_write(FILE *out, const struct page_tables *tables)
{
    const struct column columns[] = {
        {OF_TABLE(function, name)},   {OF_TABLE(function, module)},
        {OF_TABLE(function, kind)},   {OF_TABLE(site, function)},
        {OF_TABLE(site, file)},       {OF_TABLE(site, line)},
        {OF_TABLE(site, is_inlined)}, {OF_TABLE(stack, caller)},
        {OF_TABLE(stack, site)},      {OF_TABLE(thread, pid)},
        {OF_TABLE(thread, tid)},      {OF_TABLE(thread, process_name)},
        {OF_TABLE(thread, site)},     {OF_SAMPLES(time)},
        {OF_SAMPLES(weight)},         {OF_SAMPLES(stack)},
        {OF_SAMPLES(thread)},         {OF_SAMPLES(event)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        put_column(out, &columns[i]);
}
