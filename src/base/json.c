#include "base/json.h"

#include <string.h>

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

void put_decimal(FILE *out, u64 number)
{
    char digits[DECIMAL_DIGITS_MAX];
    for (const char *at = spell_decimal(number, digits); at < digits + sizeof digits; at++)
        putc_unlocked(*at, out);
}
