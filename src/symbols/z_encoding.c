#include "symbols/z_encoding.h"

#include <glib.h>
#include <stdlib.h>

enum {
    TUPLE_MAX = 128
};

/* A number after z is a character's, in hexadecimal. After Z it is the size of a tuple. */
static const char *decode_number(const char *at, GString *text)
{
    char *end = nullptr;
    unsigned long number = strtoul(at + 1, &end, *at == 'z' ? 16 : 10);
    if (*at == 'z' && *end == 'U' && g_unichar_validate((gunichar)number)) {
        g_string_append_unichar(text, (gunichar)number);
        return end;
    }
    if (*at == 'Z' && (*end == 'T' || *end == 'H') && number < TUPLE_MAX) {
        g_autofree char *commas = g_strnfill(number ? number - 1 : 0, ',');
        g_string_append_printf(text, *end == 'T' ? "(%s)" : "(#%s#)", commas);
        return end;
    }
    g_string_append_c(text, *at);
    return at;
}

static void decode(const char *word, GString *text)
{
    for (const char *at = word; *at; at++) {
        const char *codes = *at == 'z' ? "abcdeghilmnpqrstuvz" : *at == 'Z' ? "LRMNCZ" : "";
        const char *meanings = *at == 'z' ? "&|^$=>#.<-!+'\\/*_%z" : "()[]:Z";
        const char *code = at[1] ? strchr(codes, at[1]) : nullptr;
        if (code) {
            g_string_append_c(text, meanings[code - codes]);
            at++;
        } else if (*codes && g_ascii_isdigit(at[1])) {
            at = decode_number(at, text);
        } else {
            g_string_append_c(text, *at);
        }
    }
}

/*
 * From the module on; nullptr if the symbol has none. A package's name is in lower case or has a
 * version.
 */
static char **find_module(char **words)
{
    if (g_strv_length(words) < 3 || g_str_equal(words[0], "stg") || !*words[0])
        return nullptr;
    words += !g_ascii_isupper(*words[0]) || strstr(words[0], "zm");
    return g_ascii_isupper(*words[0]) && words[2] ? words : nullptr;
}

char *z_decode_module(const char *symbol)
{
    g_auto(GStrv) words = g_strsplit(symbol, "_", -1);
    char **module = find_module(words);
    GString *name = g_string_new(nullptr);
    decode(module ? *module : "", name);
    return g_string_free(name, !module);
}

char *z_decode_symbol(const char *symbol)
{
    g_auto(GStrv) words = g_strsplit(symbol, "_", -1);
    char **module = find_module(words);
    GString *name = g_string_new(module ? nullptr : symbol);
    for (size_t i = 0; module && module[i]; i++) {
        if (i)
            g_string_append_c(name, i == 1 ? '.' : '_');
        decode(module[i], name);
    }
    const char *suffix = module && g_str_has_suffix(name->str, "_con_info") ? "_con_info" : "_info";
    if (g_str_has_suffix(name->str, suffix))
        g_string_truncate(name, name->len - strlen(suffix));
    return g_string_free(name, false);
}
