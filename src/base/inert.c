#include "base/inert.h"

#include <glib.h>

static bool is_inert(gunichar character)
{
    return g_unichar_validate(character) && g_unichar_isprint(character) &&
           g_unichar_type(character) != G_UNICODE_LINE_SEPARATOR &&
           g_unichar_type(character) != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *make_inert(const char *text)
{
    GString *inert = g_string_new(nullptr);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (is_inert(character)) {
            g_string_append_unichar(inert, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(inert, "\\x%02x", (u8)*text++);
        }
    }
    return g_string_free(inert, false);
}
