#include "views/text.h"

#include "base/clock.h"

struct short_text format_count(u64 count)
{
    struct short_text result = {""};
    char digits[DECIMAL_DIGITS_MAX], *to = result.text;
    const char *end = digits + sizeof digits;
    for (const char *at = spell_decimal(count, digits); at < end; at++) {
        if (to > result.text && (end - at) % 3 == 0)
            *to++ = ',';
        *to++ = *at;
    }
    return result;
}

struct short_text format_time(u64 nanoseconds)
{
    struct short_text result;
    if (nanoseconds >= SECOND)
        g_snprintf(result.text, sizeof result.text, "%.2f s", (double)nanoseconds / SECOND);
    else
        g_snprintf(result.text, sizeof result.text, "%.*f ms",
                   nanoseconds && nanoseconds < MILLISECOND ? 3 : 0,
                   (double)nanoseconds / MILLISECOND);
    return result;
}

struct short_text format_duration(u64 nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double number = (double)nanoseconds;
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        number /= 1000;
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%.*f%s",
               unit ? (number < 9.995) + (number < 99.95) : 0, number, units[unit]);
    return result;
}

struct short_text format_share(u64 part, u64 whole)
{
    if (!part || part == whole)
        return part ? (struct short_text){"100%"} : (struct short_text){"0%"};
    u64 hundredths = (u64)CLAMP(10000.0 * (double)part / (double)whole + 0.5, 1, 9999);
    struct short_text result = format_count(hundredths / 100);
    memcpy(strchr(result.text, '\0'),
           (char[]){'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10), '%'},
           4);
    return result;
}

static bool is_time(const struct calltree *tree)
{
    return g_str_equal(tree->unit, "nanoseconds");
}

static struct short_text format_number(const struct calltree *tree, u64 weight)
{
    struct short_text result = format_count(weight / tree->scale);
    if (weight % tree->scale)
        g_strlcat(result.text, calltree_fraction(tree, weight).text, sizeof result.text);
    return result;
}

struct short_text format_weight(const struct calltree *tree, u64 weight)
{
    return is_time(tree) ? format_time(weight) : format_number(tree, weight);
}

char *describe_weight(const struct calltree *tree, u64 weight)
{
    return g_strconcat(format_weight(tree, weight).text, is_time(tree) ? nullptr : " ", tree->unit,
                       nullptr);
}

void put_weight(FILE *out, const struct calltree *tree, u64 weight, const char *count_name,
                text_writer *put)
{
    fputs_unlocked((count_name ? format_number : format_weight)(tree, weight).text, out);
    const char *unit = count_name ? count_name : tree->unit;
    if (count_name || !is_time(tree)) {
        putc_unlocked(' ', out);
        put(out, unit, strlen(unit));
    }
}

const char *plural(u64 count)
{
    return count == 1 ? "" : "s";
}

static size_t columns_of(const char *text)
{
    if ((u8)text[0] < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(text);
    return !g_unichar_iszerowidth(character) + g_unichar_iswide(character);
}

/* Moves `text` past the characters that fit in `width`, and returns the columns that they take. */
static size_t skip_columns(const char **text, size_t width)
{
    size_t used = 0;
    for (; **text; *text = g_utf8_next_char(*text)) {
        size_t columns = columns_of(*text);
        if (used + columns > width)
            break;
        used += columns;
    }
    return used;
}

size_t text_width(const char *text)
{
    return skip_columns(&text, SIZE_MAX);
}

static bool fits(const char *text, size_t width)
{
    skip_columns(&text, width);
    return !*text;
}

size_t put_clipped(FILE *out, const char *text, size_t width, text_writer *put)
{
    size_t dots = fits(text, width) ? 0 : MIN(width, 2);
    const char *end = text;
    size_t used = skip_columns(&end, width - dots);
    put(out, text, (size_t)(end - text));
    put(out, "..", dots);
    return used + dots;
}

size_t put_function(FILE *out, const char *name, size_t width, text_writer *put)
{
    if (fits(name, width))
        return put_clipped(out, name, width, put);
    g_autofree char *brief = name_without_arguments(name);
    const char *rest = brief, *end = brief + strcspn(brief, " (");
    for (const char *at = brief;
         at < end && !fits(rest, width - (rest > brief ? 2 : 0)) && width > 4; at++)
        rest = *at == '/' ? at + 1 : g_str_has_prefix(at, "::") ? at + 2 : rest;
    size_t dots = rest > brief ? 2 : 0;
    put(out, "..", dots);
    return dots + put_clipped(out, rest, width - dots, put);
}

void put_plain(FILE *out, const char *text, size_t length)
{
    fwrite_unlocked(text, 1, length, out);
}

void put_markup(FILE *out, const char *text, size_t length)
{
    static const char special[] = "<>&\"'";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    for (const char *end = text + length; text < end; text++) {
        size_t plain = MIN(strcspn(text, special), (size_t)(end - text));
        put_plain(out, text, plain);
        if ((text += plain) < end)
            fputs_unlocked(entities[strchr(special, *text) - special], out);
    }
}

void put_html_head(FILE *out, const char *title, const char *style)
{
    enum {
        TITLE_WIDTH = 80
    };
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
          out);
    put_clipped(out, title, TITLE_WIDTH, put_markup);
    fprintf(out, "</title>\n<style>%s</style>\n<body>\n", style);
}

void put_inked(FILE *out, bool has_colour, enum ink ink, const char *format, ...)
{
    static const char *const codes[] = {[INK_HEADING] = "1",
                                        [INK_FAINT] = "2",
                                        [INK_WARM] = "33",
                                        [INK_HOT] = "31",
                                        [INK_COOL] = "36"};
    if (has_colour && ink)
        fprintf(out, "\033[%sm", codes[ink]);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments); /* NOLINT(*VAList) */
    va_end(arguments);
    if (has_colour && ink)
        fputs("\033[m", out);
}
