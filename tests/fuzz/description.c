/* A probe's description, and on the next line a symbol to hold against it. */
#include "probe/description.h"

#include "base/naming.h"
#include "fuzz.h"
#include "symbols/demangle.h"
#include "symbols/z_encoding.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
    if (g_strv_length(lines) < 2)
        return 0;
    g_autoptr(GArray) descriptions = descriptions_new();
    descriptions_add(descriptions, lines[0], nullptr);
    for (guint i = 0; i < descriptions->len; i++) {
        const struct description *each = &g_array_index(descriptions, struct description, i);
        description_takes_module(each, lines[1], size & 1);
        description_takes_name(each, lines[1]);
    }
    g_free(plain_function_name(lines[1]));
    g_free(name_without_arguments(lines[1]));
    name_is_function(lines[1], lines[0]);
    g_free(z_decode_symbol(lines[1]));
    g_free(z_decode_module(lines[1]));
    g_autoptr(GString) name = g_string_new(nullptr);
    demangle(lines[1], name);
    return 0;
}
