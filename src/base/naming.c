#include "base/naming.h"

static bool follows_operator(const GString *text)
{
    size_t length = text->len;
    while (length && strchr("<>-=", text->str[length - 1]))
        length--;
    return length >= 8 && strncmp(text->str + length - 8, "operator", 8) == 0;
}

char *name_without_arguments(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    g_autoptr(GString) brief = g_string_new(nullptr);
    int depth = 0;
    for (const char *at = name; *at && depth >= 0; at++) {
        if (g_str_has_prefix(at, anonymous)) {
            at += strlen(anonymous) - 1;
            continue;
        }
        bool is_operator = !depth && (*at == '<' || *at == '>') && follows_operator(brief);
        bool opens = !is_operator && (*at == '<' || *at == '(');
        /* Such brackets hold Go's receiver, or a script's place in its file. */
        if (opens && !depth && *at == '(' && at > name && strchr(". ", at[-1]))
            return g_strdup(name);
        depth -= !is_operator && ((*at == '>' && at > name && at[-1] != '-') || *at == ')');
        if (!depth)
            g_string_append_c(brief, *at);
        depth += opens;
    }
    return g_strdup(depth ? name : brief->str);
}

static bool starts_name(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (!name[length] || name[length] == '(' || g_str_has_prefix(name + length, " [clone "));
}

bool name_is_function(const char *name, const char *wanted)
{
    g_autofree char *brief =
        strstr(wanted, "<>") || strstr(wanted, "()") ? name_without_arguments(name) : nullptr;
    return starts_name(name, wanted) || (brief && starts_name(brief, wanted));
}

unsigned edit_distance(const char *one, const char *other)
{
    size_t length = strlen(other);
    g_autofree unsigned *row = g_new(unsigned, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = (unsigned)j;
    for (; *one; one++) {
        unsigned diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            unsigned replaced = diagonal + (g_ascii_tolower(*one) != g_ascii_tolower(other[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

bool glob_matches(const char *glob, const char *text)
{
    g_autofree char *pattern = g_utf8_make_valid(glob, -1), *valid = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(pattern, valid);
}
