#include "views/text.h"

#include <glib.h>

#include "base/clock.h"

struct short_text format_count(u64 count)
{
    struct short_text digits, result = {""};
    int length = g_snprintf(digits.text, sizeof digits.text, "%llu", count);
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits.text[i];
    }
    return result;
}

struct short_text format_time(u64 nanoseconds)
{
    struct short_text result;
    if (nanoseconds < SECOND)
        g_snprintf(result.text, sizeof result.text, "%.0f ms", (double)nanoseconds / MILLISECOND);
    else
        g_snprintf(result.text, sizeof result.text, "%.2f s", (double)nanoseconds / SECOND);
    return result;
}

struct short_text format_share(u64 part, u64 whole)
{
    struct short_text result;
    if (!part || part == whole)
        g_strlcpy(result.text, part ? "100%" : "0%", sizeof result.text);
    else
        g_snprintf(result.text, sizeof result.text, "%.2f%%",
                   CLAMP(100.0 * (double)part / (double)whole, 0.01, 99.99));
    return result;
}

const char *plural(u64 count)
{
    return count == 1 ? "" : "s";
}

void put_clipped(FILE *out, const char *text, size_t width,
                 void (*put)(FILE *, const char *, size_t))
{
    size_t length = strlen(text);
    if (length <= width || (size_t)g_utf8_strlen(text, -1) <= width) {
        put(out, text, length);
    } else if (width > 2) {
        put(out, text, (size_t)(g_utf8_offset_to_pointer(text, (glong)width - 2) - text));
        fputs("..", out);
    }
}

void put_plain(FILE *out, const char *text, size_t length)
{
    fwrite(text, 1, length, out);
}

void put_markup(FILE *out, const char *text, size_t length)
{
    g_autofree char *escaped = g_markup_escape_text(text, (gssize)length);
    fputs(escaped, out);
}

void put_json_string(FILE *out, const char *text)
{
    putc('"', out);
    for (;; text++) {
        size_t plain = strcspn(text, "\"\\<");
        fwrite(text, 1, plain, out);
        text += plain;
        if (!*text)
            break;
        fputs(*text == '<' ? "\\u003c" : *text == '"' ? "\\\"" : "\\\\", out);
    }
    putc('"', out);
}
