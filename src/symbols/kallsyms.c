#include "symbols/kallsyms.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/search.h"

/* Modules and BPF programs come and go, so an address that none covers has the list read again. */
constexpr u64 REREAD_AFTER = 5 * SECOND;

struct entry {
    u64 address;
    const char *name;  /* nullptr for what only ends the function before it */
    const char *owner; /* "[module]" or "[bpf]", interned; nullptr in the kernel proper */
};

struct kallsyms {
    GArray *entries;
    GStringChunk *names;
    u64 read_at;
    char *path;
};

u64 kallsyms_address_of(const char *path, const char *symbol)
{
    g_autoptr(FILE) file = fopen(path, "re");
    g_autofree char *ending = g_strdup_printf(" %s\n", symbol);
    for (char line[1024]; file && fgets(line, sizeof line, file);)
        if (g_str_has_suffix(line, ending))
            return strtoull(line, nullptr, 16);
    return 0;
}

u64 kallsyms_base(void)
{
    return kallsyms_address_of(KALLSYMS, "_stext");
}

bool kallsyms_is_core(u64 base, u64 address)
{
    /* Modules lie at a fixed 1 GiB or, without KASLR, 512 MiB into the top 2 GiB. */
    const u64 image_max = 256 << 20, modules = 0xffffffffc0000000;
    return address - base < image_max && address < modules;
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[OWNER]" outside the kernel proper. */
static void add_line(struct kallsyms *kallsyms, char *line)
{
    enum {
        TYPE_COLUMN = 17,
        NAME_COLUMN = 19
    };
    if (strlen(g_strchomp(line)) <= NAME_COLUMN)
        return;
    char *name = line + NAME_COLUMN, *tab = strchr(line, '\t');
    struct entry entry = {strtoull(line, nullptr, 16), nullptr,
                          tab ? g_intern_string(tab + 1) : nullptr};
    if (tab)
        *tab = '\0';
    /* The kernel takes the first of an address's names, and so does the BPF engine. */
    GArray *entries = kallsyms->entries;
    if (entries->len &&
        g_array_index(entries, struct entry, entries->len - 1).address == entry.address)
        return;
    if (strchr("tTwW", line[TYPE_COLUMN]) && !g_str_equal(name, "_etext") &&
        !g_str_equal(name, "_einittext"))
        entry.name = g_string_chunk_insert(kallsyms->names, name);
    g_array_append_val(entries, entry);
}

static void read_list(struct kallsyms *kallsyms)
{
    g_array_set_size(kallsyms->entries, 0);
    g_string_chunk_clear(kallsyms->names);
    g_autoptr(FILE) file = fopen(kallsyms->path, "re");
    for (char line[1024]; file && fgets_unlocked(line, sizeof line, file);)
        add_line(kallsyms, line);
    array_sort_by_address(kallsyms->entries);
    kallsyms->read_at = clock_now();
}

struct kallsyms *kallsyms_new(const char *path, bool reads_now)
{
    struct kallsyms *kallsyms = g_new(struct kallsyms, 1);
    *kallsyms = (struct kallsyms){g_array_new(false, false, sizeof(struct entry)),
                                  g_string_chunk_new(1 << 16), 0, g_strdup(path)};
    if (reads_now)
        read_list(kallsyms);
    return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    g_array_unref(kallsyms->entries);
    g_string_chunk_free(kallsyms->names);
    g_free(kallsyms->path);
    g_free(kallsyms);
}

/* The list has no sizes. An owner's last function is taken to end with its page. */
static const char *find(const struct kallsyms *kallsyms, u64 address)
{
    size_t after = array_count_at_or_below(kallsyms->entries, struct entry, address);
    if (!after)
        return nullptr;
    const struct entry *entry = &g_array_index(kallsyms->entries, struct entry, after - 1);
    bool is_bounded = after < kallsyms->entries->len && entry[1].owner == entry->owner &&
                      entry->owner != g_intern_static_string("[bpf]");
    return is_bounded || (address ^ entry->address) < (u64)getpagesize() ? entry->name : nullptr;
}

const char *kallsyms_name(struct kallsyms *kallsyms, u64 address)
{
    if (!find(kallsyms, address) &&
        (!kallsyms->read_at || clock_now() - kallsyms->read_at > REREAD_AFTER))
        read_list(kallsyms);
    return find(kallsyms, address);
}
