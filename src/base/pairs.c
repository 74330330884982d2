#include "base/pairs.h"

enum {
    FIRST_ROOM = 64
};

void pairs_init(struct pairs *table)
{
    *table =
        (struct pairs){g_new0(struct pair, FIRST_ROOM),
                       1,
                       FIRST_ROOM,
                       FIRST_ROOM,
                       g_new0(u32, FIRST_ROOM),
                       .later_ids = g_array_set_size(g_array_new(false, true, sizeof(u32)), 1)};
    intern_init(&table->later, sizeof(struct pair));
}

void pairs_clear(struct pairs *table)
{
    g_free(table->keys);
    g_free(table->first_of);
    intern_clear(&table->later);
    g_array_unref(table->later_ids);
}

void pairs_grow(struct pairs *table, u32 major)
{
    if (table->count == table->room)
        table->keys = g_renew(struct pair, table->keys, table->room *= 2);
    if (major < table->major_room)
        return;
    /* By small steps, so that no more is cleared than is used. */
    u32 known = table->major_room;
    table->major_room = major + major / 8 + FIRST_ROOM;
    table->first_of = g_renew(u32, table->first_of, table->major_room);
    memset(table->first_of + known, 0, (table->major_room - known) * sizeof(u32));
}

u32 pairs_add_later(struct pairs *table, struct pair pair)
{
    u32 index = intern_add(&table->later, pair);
    if (index == table->later_ids->len) {
        memcpy((struct pair *)table->keys + table->count, &pair, sizeof pair);
        g_array_append_val(table->later_ids, table->count);
        table->count++;
    }
    return g_array_index(table->later_ids, u32, index);
}
