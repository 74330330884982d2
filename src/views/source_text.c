#include "views/source_text.h"

#include <fcntl.h>

#include "base/inert.h"
#include "object/paths.h"

enum {
    LONGEST_LINE = 256
};

struct source_text {
    FILE *file;
    u32 line; /* that was read last */
};

struct source_text *source_text_open(const char *path)
{
    struct source_text *source = g_new0(struct source_text, 1);
    int fd = path_open_regular(AT_FDCWD, path);
    source->file = fd >= 0 ? fdopen(fd, "r") : nullptr;
    return source;
}

void source_text_free(struct source_text *source)
{
    g_clear_pointer(&source->file, fclose);
    g_free(source);
}

static bool read_line(struct source_text *source, GString *text)
{
    g_string_truncate(text, 0);
    int byte = getc(source->file);
    if (byte == EOF)
        return false;
    for (; byte != '\n' && byte != EOF; byte = getc(source->file))
        if (text->len < LONGEST_LINE)
            g_string_append_c(text, (char)byte);
    source->line++;
    return true;
}

char *source_text_line(struct source_text *source, u32 line)
{
    if (!source->file || line <= source->line)
        return nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);
    while (source->line < line)
        if (!read_line(source, text))
            return nullptr;
    g_string_replace(text, "\t", "    ", 0);
    return make_inert(g_strchomp(text->str));
}
