#include "formats/text_lines.h"

#include <errno.h>

#define MARK "\xef\xbb\xbf"

enum {
    BLOCK = 256 << 10,
    LINE_MAX_MIB = 64,
    PEEKED = 500,
};

struct text_lines {
    struct source *source;
    GIConv from_utf16; /* or nullptr */
    GString *raw;      /* the UTF-16 that is not yet converted */
    GString *text;
    size_t next;     /* where the next line starts in it */
    size_t searched; /* up to where that is known to have no end */
    u64 number;
    bool has_begun, has_ended;
    u64 rejected, first_rejected;
    const char *fault; /* of that one */
    GError *failure;
};

struct text_lines *text_lines_new(struct source *source)
{
    struct text_lines lines = {source, nullptr, g_string_new(nullptr), g_string_new(nullptr)};
    return g_memdup2(&lines, sizeof lines);
}

void text_lines_free(struct text_lines *lines)
{
    g_clear_pointer(&lines->from_utf16, g_iconv_close);
    g_string_free(lines->raw, true);
    g_string_free(lines->text, true);
    g_clear_error(&lines->failure);
    g_free(lines);
}

static bool convert(struct text_lines *lines, GError **error)
{
    size_t start = lines->text->len, left = lines->raw->len, room = 2 * left;
    char *from = lines->raw->str, *to = g_string_set_size(lines->text, start + room)->str + start;
    bool is_fine =
        g_iconv(lines->from_utf16, &from, &left, &to, &room) != (gsize)-1 || errno == EINVAL;
    g_string_truncate(lines->text, (size_t)(to - lines->text->str));
    g_string_erase(lines->raw, 0, from - lines->raw->str);
    return is_fine || fail(error, "it starts as UTF-16, and does not go on so");
}

/* One that comes last may yet be followed by a line feed. */
static void end_lines_at_lone_returns(GString *text, size_t from)
{
    for (char *at = text->str + from; (at = memchr(at, '\r', (size_t)(text->str + text->len - at)));
         at++)
        if (at[1] && at[1] != '\n')
            *at = '\n';
}

static bool read_block(struct text_lines *lines, GError **error)
{
    g_string_erase(lines->text, 0, (gssize)lines->next);
    size_t known = lines->text->len;
    lines->searched = known ? known - 1 : 0; /* the last byte may turn out to be a lone return */
    lines->next = 0;
    if (known > LINE_MAX_MIB << 20)
        return fail(error, "line %llu is longer than %d MiB", lines->number + 1, LINE_MAX_MIB);

    GString *into = lines->from_utf16 ? lines->raw : lines->text;
    size_t start = into->len;
    g_string_set_size(into, start + BLOCK);
    size_t size = source_read(lines->source, into->str + start, BLOCK);
    g_string_truncate(into, start + size);
    if (!source_check(lines->source, error))
        return false;
    lines->has_ended = size < BLOCK;
    if (!lines->has_begun &&
        (g_str_has_prefix(into->str, "\xff\xfe") || g_str_has_prefix(into->str, "\xfe\xff"))) {
        lines->from_utf16 = g_iconv_open("UTF-8", "UTF-16");
        g_string_append_len(lines->raw, into->str, (gssize)size);
        g_string_truncate(into, 0);
    }
    lines->has_begun = true;
    if (lines->from_utf16 && !convert(lines, error))
        return false;
    end_lines_at_lone_returns(lines->text, lines->searched);
    return !memchr(lines->text->str + known, 0, lines->text->len - known) ||
           fail(error,
                "not a wick recording, and not text in UTF-8 or in UTF-16 with a byte-order mark");
}

GStrv text_lines_peek(struct text_lines *lines, GError **error)
{
    if (!read_block(lines, error))
        return nullptr;
    const char *start =
        lines->text->str + (g_str_has_prefix(lines->text->str, MARK) ? strlen(MARK) : 0);
    GStrv first = g_strsplit(start, "\n", PEEKED);
    guint count = g_strv_length(first);
    if (count > 1 && (count == PEEKED || !lines->has_ended))
        g_clear_pointer(&first[count - 1], g_free);
    for (char **line = first; *line; line++)
        g_strchomp(*line);
    return first;
}

bool text_lines_next(struct text_lines *lines, struct text_line *line)
{
    GString *text = lines->text;
    char *end = nullptr;
    while (!(end = memchr(text->str + lines->searched, '\n', text->len - lines->searched)) &&
           !lines->has_ended)
        if (!read_block(lines, &lines->failure))
            return false;
    /* What was unpacked before the damage may stop in the middle of a count. */
    if (lines->next >= text->len || (!end && source_is_cut(lines->source)))
        return false;

    char *start = text->str + lines->next;
    bool is_unended = !end;
    end = end ? end : text->str + text->len;
    lines->next = lines->searched = MIN((size_t)(end - text->str) + 1, text->len);
    /* Files that were joined have a mark at the start of each. */
    if (*start == *MARK && g_str_has_prefix(start, MARK))
        start += strlen(MARK);
    const char *margin = start;
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && g_ascii_isspace(end[-1]))
        end--;
    *end = '\0';
    *line = (struct text_line){start, (size_t)(end - start), ++lines->number,
                               (size_t)(start - margin), is_unended};
    return true;
}

void text_lines_reject(struct text_lines *lines, u64 number, const char *fault)
{
    if (lines->rejected++)
        return;
    lines->first_rejected = number;
    lines->fault = fault;
}

bool text_lines_report(const struct text_lines *lines, struct profile *profile, GError **error)
{
    guint count = profile->samples->len;
    if (lines->failure) {
        g_propagate_error(error, g_error_copy(lines->failure));
        return false;
    }
    if (!lines->rejected)
        return true;
    if (lines->rejected >= count + (count == 1))
        return fail(error, "not a profile that wick knows: taken for %s, its line %llu %s",
                    profile_string(profile, profile->facts.engine), lines->first_rejected,
                    lines->fault);
    g_autofree char *note =
        g_strdup_printf("line %llu %s, and was skipped (lines skipped in all: %llu)",
                        lines->first_rejected, lines->fault, lines->rejected);
    profile_add_note(profile, note);
    return true;
}
