#include "formats/foreign.h"

#include "symbols/demangle.h"

struct profile *foreign_profile_new(const char *format)
{
    struct profile *profile = profile_new();
    profile->facts.engine = profile_add_string(profile, format);
    profile->hides_cuts = true;
    return profile;
}

u32 foreign_add_marker(struct profile *profile, const char *name)
{
    static const char cut[] = "[truncated: ";
    bool is_cut = g_str_has_prefix(name, cut) && g_str_has_suffix(name, "]");
    if (!is_cut && !g_str_equal(name, "[sleeping]") && !g_str_equal(name, "[waiting for a CPU]"))
        return 0;
    g_autofree char *text = g_strndup(name, strlen(name) - 1);
    return is_cut ? profile_add_cut(profile, text + strlen(cut))
                  : profile_add_wait(profile, text + 1);
}

u32 foreign_add_location(struct profile *profile, struct foreign_frame frame)
{
    u32 marker = foreign_add_marker(profile, frame.name);
    if (marker)
        return marker;
    struct module module = {frame.kind,
                            profile_add_string(profile, frame.module ? frame.module : "")};
    u32 named = profile_add_frame(profile, (struct frame){profile_add_string(profile, frame.name)});
    struct location location = {frame.address ? frame.address : MADE_UP_ADDRESS(named),
                                profile_add_module(profile, module)};
    return profile_add_named_location(profile, location, named);
}

u32 foreign_add_stack(struct profile *profile, const GArray *locations)
{
    u32 stack = 0;
    for (guint i = locations->len; i-- > 0;)
        stack = profile_add_stack(profile, (struct stack){stack, g_array_index(locations, u32, i)});
    return stack;
}

bool foreign_add_weight(u64 *total, u64 weight, GError **error)
{
    if (weight > G_MAXINT64 - *total)
        return fail(error, "the counts add up to more than %lld", (s64)G_MAXINT64);
    *total += weight;
    return true;
}

void foreign_cut_offset(char *name)
{
    char *plus = strrchr(name, '+');
    if (!plus || plus == name)
        return;
    bool is_hexadecimal = g_str_has_prefix(plus, "+0x");
    const char *digits = plus + strlen(is_hexadecimal ? "+0x" : "+");
    if (*digits && !digits[strspn(digits, is_hexadecimal ? "0123456789abcdef" : G_CSET_DIGITS)])
        *plus = '\0';
}

/* Rust's older symbols pass for C++, and then come out with their escapes and their hash. */
static bool redo_rust(const char *symbol, GString *name)
{
    enum {
        HASH_SIZE = 19
    };
    const char *hash = g_strrstr(symbol, "::h");
    if (!hash || strspn(hash + 3, "0123456789abcdef") != HASH_SIZE - 3)
        return false;
    g_string_append_len(g_string_truncate(name, 0), symbol, hash - symbol);
    if (!strchr(name->str, '$'))
        return true;
    g_autoptr(GString) mangled = g_string_new("_ZN");
    g_auto(GStrv) parts = g_strsplit(g_string_append_len(name, hash, HASH_SIZE)->str, "::", -1);
    for (char **part = parts; *part; part++)
        g_string_append_printf(mangled, "%zu%s", strlen(*part), *part);
    demangle(g_string_append_c(mangled, 'E')->str, name);
    return !g_string_equal(name, mangled);
}

void foreign_demangle(const char *symbol, GString *name)
{
    if ((g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")) && !strchr(symbol, '@'))
        demangle(symbol, name);
    else if (!redo_rust(symbol, name))
        g_string_assign(name, symbol);
}

struct spellings *spellings_new(struct profile *profile, u32 (*parse)(struct profile *, char *))
{
    struct spellings *spellings = g_new(struct spellings, 1);
    *spellings = (struct spellings){
        .locations = g_array_set_size(g_array_new(false, true, sizeof(u32)), 1), profile, parse};
    intern_init_strings(&spellings->texts);
    return spellings;
}

void spellings_free(struct spellings *spellings)
{
    intern_clear(&spellings->texts);
    g_array_unref(spellings->locations);
    g_free(spellings);
}
