#include "symbols/routines.h"

#include "base/search.h"

enum {
    REACH = 8 << 20,
    ROUTINE_MAX = 1 << 14, /* a jump further than this is to another routine */
};

struct routines {
    struct text *text;
    /* From a gap's start to the starts in it so far. The last is not yet studied. */
    GHashTable *gaps;
};

struct routines *routines_new(struct text *text)
{
    struct routines *routines = g_new(struct routines, 1);
    *routines = (struct routines){
        text, g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref)};
    return routines;
}

void routines_free(struct routines *routines)
{
    g_hash_table_unref(routines->gaps);
    g_free(routines);
}

u64 routines_find_start(struct routines *routines, struct span gap, u64 address)
{
    if (!span_has(gap, address) || address - gap.start > REACH)
        return address;
    GArray *starts = g_hash_table_lookup(routines->gaps, GSIZE_TO_POINTER(gap.start));
    if (!starts) {
        starts = g_array_append_val(g_array_new(false, false, sizeof(u64)), gap.start);
        g_hash_table_insert(routines->gaps, GSIZE_TO_POINTER(gap.start), starts);
    }
    for (u64 at = g_array_index(starts, u64, starts->len - 1); at <= address;) {
        struct instruction instruction;
        if (!text_decode(routines->text, at, &instruction))
            return address;
        struct span room = {at, MIN(gap.end, at + ROUTINE_MAX)};
        at = instruction.is_padding ? at + instruction.length
                                    : text_routine_end(routines->text, room);
        g_array_append_val(starts, at);
    }
    return g_array_index(starts, u64, array_count_at_or_below(starts, u64, address) - 1);
}
