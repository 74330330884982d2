#include "base/intern.h"

enum {
    FIRST_SLOTS = 64
};

/* Half of the slots stay free, so there is room for half as many keys. */
static void resize(struct intern *table, u32 slot_count)
{
    struct intern_slot *slots = g_new0(struct intern_slot, slot_count);
    u32 mask = slot_count - 1;
    for (u32 old = 0; table->slots && old <= table->mask; old++) {
        if (!table->slots[old].id_plus_one)
            continue;
        u32 i = table->slots[old].hash;
        while (slots[i & mask].id_plus_one)
            i++;
        slots[i & mask] = table->slots[old];
    }
    g_free(table->slots);
    table->slots = slots;
    table->mask = mask;
    table->keys = g_realloc_n(table->keys, slot_count / 2, table->key_size);
}

void intern_init(struct intern *table, size_t key_size)
{
    *table = (struct intern){.key_size = key_size};
    resize(table, FIRST_SLOTS);
    g_autofree void *zero = g_malloc0(key_size);
    intern_bytes(table, zero, key_size);
}

void intern_init_strings(struct intern *table)
{
    *table = (struct intern){.key_size = sizeof(struct interned_string),
                             .text = g_string_chunk_new(1 << 16)};
    resize(table, FIRST_SLOTS);
    intern_add_string(table, "", 0);
}

void intern_clear(struct intern *table)
{
    g_free(table->keys);
    g_free(table->slots);
    if (table->text)
        g_string_chunk_free(table->text);
    *table = (struct intern){};
}

u32 intern_insert(struct intern *table, struct intern_slot *slot, u32 hash, const void *key)
{
    u32 id = table->count++;
    *slot = (struct intern_slot){hash, id + 1};
    memcpy((u8 *)table->keys + id * table->key_size, key, table->key_size);
    if (table->count > table->mask / 2)
        resize(table, 2 * (table->mask + 1));
    return id;
}

u32 intern_add_string(struct intern *table, const char *text, size_t length)
{
    u32 hash = (u32)XXH3_64bits(text, length);
    for (u32 i = hash;; i++) {
        struct intern_slot *slot = &table->slots[i & table->mask];
        if (!slot->id_plus_one) {
            struct interned_string copy = {
                g_string_chunk_insert_len(table->text, text, (gssize)length), length};
            return intern_insert(table, slot, hash, &copy);
        }
        if (slot->hash != hash)
            continue;
        u32 id = slot->id_plus_one - 1;
        const struct interned_string *known = intern_key(table, struct interned_string, id);
        if (known->length == length && memcmp(known->text, text, length) == 0)
            return id;
    }
}
