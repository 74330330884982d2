#include "probe/description.h"

#include <stdlib.h>

#include "base/naming.h"

static void description_clear(void *pointer)
{
    struct description *description = pointer;
    g_free(description->module);
    g_free(description->function);
}

GArray *descriptions_new(void)
{
    GArray *descriptions = g_array_new(false, false, sizeof(struct description));
    g_array_set_clear_func(descriptions, description_clear);
    return descriptions;
}

/* At colons that stand alone and outside brackets, as those in "ns::f[abi:cxx11]" do not. */
static GStrv split_fields(const char *text)
{
    g_autoptr(GStrvBuilder) fields = g_strv_builder_new();
    int depth = 0;
    for (const char *start = text, *at = text;; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at == ':' && at[1] == ':') {
            at++;
        } else if (!*at || (*at == ':' && depth <= 0)) {
            g_autofree char *field = g_strndup(start, (size_t)(at - start));
            g_strv_builder_add(fields, field);
            start = at + 1;
            if (!*at)
                return g_strv_builder_end(fields);
        }
    }
}

static bool parse_where(const char *text, struct description *description)
{
    guint64 offset = 0;
    if (g_str_equal(text, "entry") || g_str_equal(text, "return"))
        description->where = *text == 'e' ? WHERE_ENTRY : WHERE_RETURN;
    else if (!*text || g_str_equal(text, "*"))
        description->where = WHERE_ENTRY | WHERE_RETURN | WHERE_EACH_OFFSET;
    else if (g_ascii_string_to_unsigned(g_str_has_prefix(text, "0x") ? text + 2 : text, 16, 0,
                                        G_MAXUINT32, &offset, nullptr))
        description->where = WHERE_OFFSET;
    else
        return false;
    description->offset = offset;
    return true;
}

/* `where` is nullptr if it was left out. */
static bool add(GArray *descriptions, struct description description, const char *module,
                const char *function, const char *where, GError **error)
{
    description.where = WHERE_ENTRY | WHERE_RETURN;
    if (where && !parse_where(where, &description))
        return fail(error, "%s: '%s' is not entry, return or a hexadecimal offset",
                    description.text, where);
    description.module = *module ? g_strdup(module) : nullptr;
    description.function = g_strdup(*function ? function : "*");
    g_array_append_val(descriptions, description);
    return true;
}

bool descriptions_add(GArray *descriptions, const char *text, GError **error)
{
    struct description description = {text};
    g_autoptr(GRegex) dtrace =
        g_regex_new("^pid(\\$target|[0-9]{1,9}):([^:]*):(.*):([^:]*)$", G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (g_regex_match(dtrace, text, 0, &match)) {
        g_auto(GStrv) fields = g_match_info_fetch_all(match);
        description.pid = (u32)g_ascii_strtoull(fields[1], nullptr, 10);
        return add(descriptions, description, fields[2], fields[3], fields[4], error);
    }
    g_auto(GStrv) fields = split_fields(text);
    guint count = g_strv_length(fields);
    if (!*text || count > 3)
        return fail(error, "'%s' is not of the form [MODULE:]FUNCTION[:WHERE]", text);
    if (count != 2)
        return add(descriptions, description, count == 3 ? fields[0] : "", fields[count == 3],
                   count == 3 ? fields[2] : nullptr, error);

    bool is_where = parse_where(fields[1], &description),
         may_be_function = g_ascii_isxdigit(*fields[1]) && !g_ascii_isdigit(*fields[1]) &&
                           description.where == WHERE_OFFSET;
    return (!is_where || add(descriptions, description, "", fields[0], fields[1], error)) &&
           ((is_where && !may_be_function && !g_str_equal(fields[1], "*")) ||
            add(descriptions, description, fields[0], fields[1], nullptr, error));
}

/* "libz" and "libz.so" both stand for libz.so.1.2.13. */
bool description_takes_module(const struct description *description, const char *path,
                              bool is_program)
{
    const char *glob = description->module;
    if (!glob || (is_program && g_str_equal(glob, "a.out")))
        return true;
    if (strchr(glob, '/')) {
        g_autofree char *real = realpath(glob, nullptr);
        return glob_matches(real ? real : glob, path);
    }
    g_autofree char *versioned = g_strconcat(glob, strstr(glob, ".so") ? ".*" : ".so*", nullptr);
    return glob_matches(glob, file_name(path)) || glob_matches(versioned, file_name(path));
}

static char *without_clone_suffix(const char *name)
{
    static const char *const suffixes[] = {" [clone ",   ".isra.", ".constprop.", ".part.",
                                           ".lto_priv.", ".llvm.", ".localalias", ".specialized."};
    size_t length = strlen(name);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        const char *suffix = strstr(name, suffixes[i]);
        length = suffix ? MIN(length, (size_t)(suffix - name)) : length;
    }
    return g_strndup(name, length);
}

/*
 * Cuts the text at the bracket that pairs with its last `closing`, if only qualifiers follow that.
 */
static void cut_last_brackets(char *text, char opening, char closing)
{
    char *at = strrchr(text, closing);
    if (!at || (at[1] && at[1] != ' '))
        return;
    for (int depth = 0; at > text; at--) {
        depth += (*at == closing) - (*at == opening);
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

char *plain_function_name(const char *name)
{
    char *plain = without_clone_suffix(name);
    cut_last_brackets(plain, '(', ')');
    if (strstr(plain, "[abi:"))
        cut_last_brackets(plain, '[', ']');
    return plain;
}

/* A template's name has its result's type in front, and its arguments behind. */
static bool takes_template(const char *glob, char *plain)
{
    if (!g_str_has_suffix(plain, ">") || strstr(plain, "operator"))
        return false;
    const char *start = plain;
    int depth = 0;
    for (const char *at = plain; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        start = *at == ' ' && !depth ? at + 1 : start;
    }
    if (glob_matches(glob, start))
        return true;
    cut_last_brackets(plain, '<', '>');
    return glob_matches(glob, start);
}

/*
 * Rust's newer symbols give <shop::Cart<u8>>::add::<i32> for what its source calls shop::Cart::add.
 */
static bool takes_rust_path(const char *glob, const char *name)
{
    if (*name != '<' && !strstr(name, "::<"))
        return false;
    g_autoptr(GString) path = g_string_new(nullptr);
    int depth = 0;
    for (const char *at = name + (*name == '<'); *at; at++) {
        if (*at == '<' && !depth++ && g_str_has_suffix(path->str, "::"))
            g_string_truncate(path, path->len - strlen("::"));
        else if (*at == '>' && at > name && at[-1] != '-')
            depth -= depth > 0;
        else if (!depth)
            g_string_append_c(path, *at);
    }
    return !strchr(path->str, ' ') && glob_matches(glob, path->str);
}

bool description_takes_name(const struct description *description, const char *name)
{
    const char *glob = description->function;
    if (glob_matches(glob, name))
        return true;
    if (!strpbrk(name, ".(<"))
        return false;
    g_autofree char *original = without_clone_suffix(name), *plain = plain_function_name(name);
    g_autofree char *unqualified = g_strndup(
        original, strrchr(original, ')') ? (size_t)(strrchr(original, ')') + 1 - original) : 0);
    return glob_matches(glob, original) || glob_matches(glob, unqualified) ||
           glob_matches(glob, plain) || takes_rust_path(glob, original) ||
           takes_template(glob, plain);
}
