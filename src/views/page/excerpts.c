#include "views/page/excerpts.h"

#include "views/source_text.h"
#include "views/text.h"

/* Lines on either side. */
#define CONTEXT 3U

static int compare_sites(const void *left, const void *right)
{
    const struct page_site *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

void excerpts_write(FILE *out, const struct page_tables *tables)
{
    u32 count = tables->sites.count, file = 0;
    g_autofree struct page_site *sites = g_memdup2(tables->sites.keys, count * sizeof *sites);
    qsort(sites, count, sizeof *sites, compare_sites);

    owned(source_text) source = nullptr;
    const char *separator = "";
    putc('{', out);
    for (const struct page_site *site = sites; site < sites + count; site++) {
        if (!site->file || !site->line)
            continue;
        if (site->file != file) {
            file = site->file;
            g_clear_pointer(&source, source_text_free);
            source = source_text_open(page_string(tables, file));
        }
        for (u64 line = site->line - MIN(site->line, CONTEXT); line <= (u64)site->line + CONTEXT;
             line++) {
            g_autofree char *text = source_text_line(source, (u32)line);
            if (!text)
                continue;
            fprintf(out, "%s\"%u:%llu\":", separator, file, line);
            put_json_string(out, text);
            separator = ",\n";
        }
    }
    putc('}', out);
}
