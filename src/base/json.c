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
    char digits[20], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    while (at < digits + sizeof digits)
        putc_unlocked(*at++, out);
}
