#include "base/search.h"

struct sort_key {
    u64 address;
    size_t index;
};

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct sort_key *from, struct sort_key *to, size_t count,
                          unsigned shift)
{
    size_t place[DIGITS + 1] = {};
    for (size_t i = 0; i < count; i++)
        place[(from[i].address >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        place[digit] += place[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[place[(from[i].address >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, because large symbol tables are sorted while a user waits. */
void array_sort_by_address(GArray *array)
{
    size_t count = array->len, size = g_array_get_element_size(array);
    g_autofree struct sort_key *buffer = g_new0(struct sort_key, 2 * count);
    struct sort_key *keys = buffer, *spare = buffer + count;
    u64 differing_bits = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        memcpy(&keys[i].address, array->data + i * size, sizeof(u64));
        keys[i].index = i;
        differing_bits |= keys[i].address ^ keys[0].address;
        is_sorted &= !i || keys[i - 1].address <= keys[i].address;
    }
    if (is_sorted)
        return;

    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing_bits >> shift) % DIGITS == 0)
            continue;
        sort_by_digit(keys, spare, count, shift);
        struct sort_key *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    g_autofree char *items = g_memdup2(array->data, count * size);
    for (size_t i = 0; i < count; i++)
        memcpy(array->data + i * size, items + keys[i].index * size, size);
}

static struct span *span_at(const GArray *array, size_t index)
{
    return (struct span *)(array->data + index * g_array_get_element_size((GArray *)array));
}

void spans_seal(GArray *array)
{
    array_sort_by_address(array);
    guint kept = 0;
    for (guint i = 0; i < array->len; i++)
        if (!kept || span_at(array, i)->end > span_at(array, kept - 1)->end)
            memmove(span_at(array, kept++), span_at(array, i), g_array_get_element_size(array));
    g_array_set_size(array, kept);
}

void *spans_find(const GArray *array, u64 address)
{
    size_t after = count_at_or_below(array->data, array->len,
                                     g_array_get_element_size((GArray *)array), address);
    return after && span_has(*span_at(array, after - 1), address) ? span_at(array, after - 1)
                                                                  : nullptr;
}
