#include "unwind/pager.h"

#include "base/intern.h"
#include "unwind/compact.h"
#include "unwind/rows.h"

enum {
    /* Code that runs together was mostly linked together, so pages are loaded in aligned groups. */
    READ_AHEAD_PAGES = 4,
    /* 4 GiB of code. Samples in a larger file always spill. */
    FILE_PAGES_MAX = 1 << 16,
    /* The most that one call can add: a directory, and a row for each byte of a group. */
    WORDS_RESERVE = 2 * FILE_PAGES_MAX + READ_AHEAD_PAGES * TABLE_PAGE,
    RULES_RESERVE = 1024,
};

struct pager {
    struct rule_table *table;
    u32 word_count, range_count;
    struct intern rules;
    GHashTable *directories; /* from a code's serial to its index in words[] */
};

/* The pages of one file. */
struct file {
    u64 origin;
    u32 directory, pages;
};

#define PUBLISH(lvalue, value) __atomic_store_n(&(lvalue), value, __ATOMIC_RELEASE)

static u32 rule_id(struct pager *pager, struct rule rule)
{
    u32 known = pager->rules.count, id = intern_add(&pager->rules, rule);
    if (id >= TABLE_RULES)
        return 0;
    if (id == known)
        pager->table->rules[id] = rule;
    return id;
}

static void start_filling(struct pager *pager)
{
    pager->word_count = 2; /* so that no directory has index 0 */
    pager->range_count = 0;
    intern_init(&pager->rules, sizeof(struct rule));
    rule_id(pager, rule_from_row(&row_with_frame_pointer));
}

struct pager *pager_new(struct rule_table *table)
{
    struct pager *pager = g_new0(struct pager, 1);
    pager->table = table;
    pager->directories = g_hash_table_new(nullptr, nullptr);
    start_filling(pager);
    return pager;
}

void pager_free(struct pager *pager)
{
    intern_clear(&pager->rules);
    g_hash_table_unref(pager->directories);
    g_free(pager);
}

static void evict_everything(struct pager *pager)
{
    struct rule_table *table = pager->table;
    __atomic_add_fetch(&table->epoch, 1, __ATOMIC_SEQ_CST);
    memset(table->spaces, 0, sizeof table->spaces);
    memset(table->vetted, 0, sizeof table->vetted);
    g_hash_table_remove_all(pager->directories);
    intern_clear(&pager->rules);
    start_filling(pager);
    __atomic_add_fetch(&table->epoch, 1, __ATOMIC_SEQ_CST);
}

static bool is_nearly_full(const struct pager *pager)
{
    return pager->word_count > TABLE_WORDS - WORDS_RESERVE ||
           pager->rules.count > TABLE_RULES - RULES_RESERVE;
}

/* Gives the file a directory if it has none. False if there is no room. */
static bool find_file(struct pager *pager, const struct code *code, struct file *file)
{
    struct span span = code_describe(code)->span;
    u64 origin = span.start - span.start % TABLE_PAGE;
    u64 pages = (span.end - origin) / TABLE_PAGE + 1;
    if (pages > FILE_PAGES_MAX)
        return false;
    void *key = GSIZE_TO_POINTER(code_serial(code));
    u32 directory = GPOINTER_TO_UINT(g_hash_table_lookup(pager->directories, key));
    if (!directory) {
        if (is_nearly_full(pager))
            return false;
        directory = pager->word_count;
        pager->word_count += 2 * (u32)pages;
        memset(&pager->table->words[directory], 0, 2 * pages * sizeof(u32));
        g_hash_table_insert(pager->directories, key, GUINT_TO_POINTER(directory));
    }
    *file = (struct file){origin, directory, (u32)pages};
    return true;
}

struct page {
    struct span span;
    u32 *rows;
    u32 count;
};

/* Makes rule `id` hold from `address` on. */
static void add_row(struct page *page, u64 address, u32 id)
{
    if (address >= page->span.end)
        return;
    u32 offset = (u32)(MAX(address, page->span.start) - page->span.start);
    while (page->count && page->rows[page->count - 1] >> 16 >= offset)
        page->count--;
    if (!page->count || (page->rows[page->count - 1] & RULE_ID_MASK) != id)
        page->rows[page->count++] = offset << 16 | id;
}

static void add_function(struct pager *pager, struct page *page, const struct fde *fde)
{
    struct rows rows;
    u64 end = fde->span.start;
    for (rows_begin(&rows, fde); end < page->span.end && rows_next(&rows); end = rows.span.end) {
        /* Such a row is true of only some of its addresses, so each is vetted. */
        if (row_may_install_handler(&rows.row))
            add_row(page, rows.span.start, 0);
        else if (rows.span.end > page->span.start)
            add_row(page, rows.span.start, rule_id(pager, rule_from_row(&rows.row)));
    }
    add_row(page, end, 0);
}

struct filling {
    struct pager *pager;
    struct page *page;
};

static void take_rule(void *context, u64 address, struct rule rule)
{
    const struct filling *filling = context;
    add_row(filling->page, address, rule_id(filling->pager, rule));
}

static void add_gap(struct pager *pager, struct page *page, const struct runtime *runtime,
                    struct span gap)
{
    if (runtime && gap.start < gap.end)
        runtime->kind->list_rules(runtime, gap, take_rule, &(struct filling){pager, page});
}

static void load_page(struct pager *pager, const struct code_description *code,
                      const struct file *file, u32 index)
{
    u64 start = file->origin + (u64)index * TABLE_PAGE;
    struct page page = {{start, start + TABLE_PAGE}, &pager->table->words[pager->word_count], 0};
    add_row(&page, start, 0);
    struct fde fde;
    for (struct cfi_range range = cfi_range_begin(code->cfi, page.span);
         cfi_range_next(&range, &fde);) {
        if (code->runtime && code->runtime->kind->overrules(code->runtime, &fde))
            continue;
        add_gap(pager, &page, code->runtime, (struct span){start, fde.span.start});
        add_function(pager, &page, &fde);
        start = fde.span.end;
    }
    add_gap(pager, &page, code->runtime, (struct span){start, page.span.end});

    u32 *entry = &pager->table->words[file->directory + 2 * index];
    entry[0] = pager->word_count;
    PUBLISH(entry[1], page.count);
    pager->word_count += page.count;
}

static bool load_around(struct pager *pager, const struct code *code, const struct file *file,
                        u32 index)
{
    if (pager->table->words[file->directory + 2 * index + 1])
        return false;
    u32 first = index - index % READ_AHEAD_PAGES;
    for (u32 page = first; page < MIN(first + READ_AHEAD_PAGES, file->pages); page++)
        load_page(pager, code_describe(code), file, page);
    return true;
}

static void add_vetted(struct pager *pager, u64 place, u32 id)
{
    u64 *set = &pager->table->vetted[table_vetted_set(place)];
    if (set[0] >> 16 != place)
        PUBLISH(set[1], set[0]);
    PUBLISH(set[0], place << 16 | id);
}

static bool teach(struct pager *pager, const struct site *site, struct rule rule)
{
    if (is_nearly_full(pager))
        evict_everything(pager);
    struct file file;
    if (!site->code || !find_file(pager, site->code, &file))
        return false;
    bool is_exact = !site->at.is_in_call;
    u64 offset = site->at.pc - !is_exact - file.origin;
    if (offset / TABLE_PAGE >= file.pages)
        return false;

    bool loaded = load_around(pager, site->code, &file, (u32)(offset / TABLE_PAGE));
    u32 id = rule_id(pager, rule);
    u32 current = table_find_in_file(pager->table, file.directory, offset, is_exact);
    bool must_be_vetted = id && site->contradicts_table;
    if (current == (id | RULE_ID_VETTED) || (current == id && !must_be_vetted))
        return loaded;

    add_vetted(pager, table_place(file.directory, offset, is_exact), id);
    if (current & RULE_ID_MASK) /* the kernel may have cached it */
        __atomic_add_fetch(&pager->table->epoch, 2, __ATOMIC_SEQ_CST);
    return true;
}

bool pager_teach(struct pager *pager, const struct site *site)
{
    /* What these mean depends on more than a rule can see. */
    bool needs_user_space = site->is_in_clone || site->handover;
    return teach(pager, site,
                 needs_user_space          ? (struct rule){}
                 : site_has_own_step(site) ? site->verdict->rule
                                           : rule_from_row(&site->derived->row));
}

bool pager_teach_root(struct pager *pager, const struct site *site)
{
    return teach(pager, site, rule_from_row(&row_of_root));
}

bool pager_publish(struct pager *pager, u32 generation, const struct mapped_code *mappings,
                   size_t count)
{
    struct rule_table *table = pager->table;
    count = MIN(count, TABLE_RANGES);
    if (count > TABLE_RANGES - pager->range_count)
        evict_everything(pager);

    struct code_range *ranges = &table->ranges[pager->range_count];
    u32 used = 0;
    for (const struct mapped_code *mapping = mappings; mapping < mappings + count; mapping++) {
        struct file file = {};
        if (!mapping->code || find_file(pager, mapping->code, &file))
            ranges[used++] =
                (struct code_range){mapping->span.start, mapping->span.end,
                                    mapping->bias + file.origin, file.directory, file.pages};
    }

    u64 *space = &TABLE_AT(table->spaces, generation);
    if (*space >> 32 == generation && (u16)*space == used &&
        memcmp(&table->ranges[(u16)(*space >> 16)], ranges, used * sizeof *ranges) == 0)
        return false;
    PUBLISH(*space, (u64)generation << 32 | pager->range_count << 16 | used);
    pager->range_count += used;
    return true;
}
