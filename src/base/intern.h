/*
 * The interning table: each distinct key gets a dense id, in order of arrival, and the keys stay
 * in one array that the id indexes. Id 0 is the key of all zero bytes, or the empty string, so that
 * 0 can mean "none" everywhere. Keys are compared as bytes and must have no padding.
 */
#pragma once

#define XXH_INLINE_ALL
#include <glib.h>
#include <string.h>
#include <xxhash.h>

#include "base/types.h"

struct intern_slot {
    u32 hash;
    u32 id_plus_one;
};

struct intern {
    void *keys;
    u32 count;
    /* private */
    u32 mask;
    size_t key_size;
    struct intern_slot *slots;
    GStringChunk *text;
};

void intern_init(struct intern *table, size_t key_size);
void intern_init_strings(struct intern *table);
void intern_clear(struct intern *table);

/* Private: gives a new key the free slot that its search ended at. */
u32 intern_insert(struct intern *table, struct intern_slot *slot, u32 hash, const void *key);

ALWAYS_INLINE u32 intern_bytes(struct intern *table, const void *key, size_t size)
{
    u32 hash = (u32)XXH3_64bits(key, size);
    for (u32 i = hash;; i++) {
        struct intern_slot *slot = &table->slots[i & table->mask];
        u32 id = slot->id_plus_one - 1;
        if (!slot->id_plus_one)
            return intern_insert(table, slot, hash, key);
        if (slot->hash == hash && memcmp((u8 *)table->keys + id * size, key, size) == 0)
            return id;
    }
}

/* The id of `key`, an lvalue. The keys move when one is added. */
#define intern_add(table, key) intern_bytes(table, &(key), sizeof(key))
#define intern_key(table, type, id) (&((const type *)(table)->keys)[id])

/* The id of a string of `length` bytes, none of them zero. Its copy never moves. */
u32 intern_add_string(struct intern *table, const char *text, size_t length);

struct interned_string {
    const char *text;
    size_t length;
};

static inline const char *intern_string(const struct intern *table, u32 id)
{
    return intern_key(table, struct interned_string, id)->text;
}
