/*
 * An interning table for the nodes of trees: pairs of a small dense number, such as a parent's id,
 * and any other. Most parents have one child. So each one's first pair is found by indexing, close
 * to where its parent was, and only the later ones pay for a place in a hash table.
 */
#pragma once

#include "base/intern.h"

struct pair {
    u32 major, minor;
};

/* Ids are dense, in order of arrival, and id 0 is the pair of zeros. */
struct pairs {
    void *keys; /* each is laid out as a struct pair */
    u32 count;
    /* private */
    u32 room, major_room;
    u32 *first_of; /* by major; 0 for none */
    struct intern later;
    GArray *later_ids;
};

void pairs_init(struct pairs *table);
void pairs_clear(struct pairs *table);

/* Private. */
void pairs_grow(struct pairs *table, u32 major);
u32 pairs_add_later(struct pairs *table, struct pair pair);

/* The keys move when one is added. intern_key() reads them. */
ALWAYS_INLINE u32 pairs_add(struct pairs *table, u32 major, u32 minor)
{
    if (major >= table->major_room || table->count == table->room)
        pairs_grow(table, major);
    u32 *first = &table->first_of[major];
    struct pair pair = {major, minor}, known;
    if (!*first && (major || minor)) {
        memcpy((struct pair *)table->keys + table->count, &pair, sizeof pair);
        return *first = table->count++;
    }
    memcpy(&known, (struct pair *)table->keys + *first, sizeof known);
    return known.minor == minor ? *first : pairs_add_later(table, pair);
}
