#include "symbols/kallsyms.h"

#include <stdio_ext.h>
#include <stdlib.h>

#include "base/search.h"

struct entry {
    u64 address;
    const char *name;  /* NULL for data, which only ends the function before it */
    const char *owner; /* "[module]" or "[bpf]", interned; NULL in the kernel proper */
};

struct listing {
    GArray *entries;
    GStringChunk *names;
};

struct kallsyms {
    struct listing core, loadable;
    bool is_loadable_fresh;
};

struct reader {
    FILE *file;
    char *line;
    size_t capacity;
};

static struct reader reader_open(void)
{
    struct reader reader = {.file = fopen("/proc/kallsyms", "re")};
    if (reader.file)
        __fsetlocking(reader.file, FSETLOCKING_BYCALLER);
    return reader;
}

static void reader_close(struct reader *reader)
{
    free(reader->line);
    if (reader->file)
        fclose(reader->file);
}

#define auto_reader __attribute__((cleanup(reader_close))) struct reader

/* A line is "ADDRESS TYPE NAME", and then a tab and "[OWNER]" outside the kernel proper. */
static bool reader_next(struct reader *reader, struct entry *entry)
{
    enum {
        TYPE_COLUMN = 17,
        NAME_COLUMN = 19
    };
    ssize_t length = reader->file ? getline(&reader->line, &reader->capacity, reader->file) : 0;
    if (length <= NAME_COLUMN)
        return false;
    char *line = reader->line, *tab = strchr(line, '\t');
    line[length - 1] = '\0';
    if (tab)
        *tab = '\0';
    *entry = (struct entry){strtoull(line, NULL, 16),
                            strchr("tTwW", line[TYPE_COLUMN]) ? line + NAME_COLUMN : NULL,
                            tab ? g_intern_string(tab + 1) : NULL};
    return true;
}

static bool is_named(const struct entry *entry, const char *name)
{
    return entry->name && g_str_equal(entry->name, name);
}

u64 kallsyms_base(void)
{
    auto_reader reader = reader_open();
    for (struct entry entry; reader_next(&reader, &entry);)
        if (is_named(&entry, "_stext"))
            return entry.address;
    return 0;
}

bool kallsyms_is_core(u64 base, u64 address)
{
    /* Modules lie at a fixed 1 GiB or, without KASLR, 512 MiB into the top 2 GiB. */
    const u64 image_max = 256 << 20, modules = 0xffffffffc0000000;
    return address - base < image_max && address < modules;
}

char *kallsyms_boot_id(void)
{
    char *id = NULL;
    return g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL) ? g_strchomp(id)
                                                                                   : g_strdup("");
}

static void listing_clear(struct listing *listing)
{
    g_clear_pointer(&listing->entries, g_array_unref);
    g_clear_pointer(&listing->names, g_string_chunk_free);
}

/* Of several names for one address, the one with the fewest leading underscores stays. */
static void listing_add(struct listing *listing, struct entry entry)
{
    GArray *entries = listing->entries;
    const struct entry *last =
        entries->len ? &g_array_index(entries, struct entry, entries->len - 1) : NULL;
    if (last && last->address == entry.address) {
        if (!entry.name || (last->name && strspn(last->name, "_") <= strspn(entry.name, "_")))
            return;
        g_array_set_size(entries, entries->len - 1);
    }
    if (entry.name)
        entry.name = g_string_chunk_insert(listing->names, entry.name);
    g_array_append_val(entries, entry);
}

static void listing_read(struct listing *listing, bool wants_core)
{
    listing_clear(listing);
    listing->entries = g_array_new(false, false, sizeof(struct entry));
    listing->names = g_string_chunk_new(1 << 16);
    auto_reader reader = reader_open();
    for (struct entry entry; reader_next(&reader, &entry);) {
        if (wants_core && is_named(&entry, "_etext")) {
            listing_add(listing, (struct entry){.address = entry.address});
            break;
        }
        if (entry.address && wants_core == !entry.owner)
            listing_add(listing, entry);
    }
    array_sort_by_address(listing->entries);
}

struct kallsyms *kallsyms_new(void)
{
    struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);
    listing_read(&kallsyms->core, true);
    return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    listing_clear(&kallsyms->core);
    listing_clear(&kallsyms->loadable);
    g_free(kallsyms);
}

void kallsyms_expire(struct kallsyms *kallsyms)
{
    kallsyms->is_loadable_fresh = false;
}

/* The entry at or below `address`. `is_bounded` says whether the next one has the same owner. */
static const struct entry *listing_find(const struct listing *listing, u64 address,
                                        bool *is_bounded)
{
    *is_bounded = false;
    size_t after =
        listing->entries ? array_count_at_or_below(listing->entries, struct entry, address) : 0;
    if (!after)
        return NULL;
    const struct entry *entry = &g_array_index(listing->entries, struct entry, after - 1);
    *is_bounded = after < listing->entries->len && entry[1].owner == entry->owner &&
                  entry->owner != g_intern_static_string("[bpf]");
    return entry;
}

const char *kallsyms_name(struct kallsyms *kallsyms, u64 address)
{
    enum {
        UNBOUNDED_FUNCTION_MAX = 16384 /* kallsyms gives no sizes */
    };
    bool is_bounded = false;
    const struct entry *entry = listing_find(&kallsyms->core, address, &is_bounded);
    if (!is_bounded)
        entry = listing_find(&kallsyms->loadable, address, &is_bounded);
    if (!is_bounded && !kallsyms->is_loadable_fresh) {
        listing_read(&kallsyms->loadable, false);
        kallsyms->is_loadable_fresh = true;
        entry = listing_find(&kallsyms->loadable, address, &is_bounded);
    }
    return entry && (is_bounded || address - entry->address < UNBOUNDED_FUNCTION_MAX) ? entry->name
                                                                                      : NULL;
}
