#pragma once

#include <stdio.h>

#include "base/types.h"

/* Inert text, with the quotes. It is also safe inside an HTML script element. */
void put_json_string(FILE *out, const char *text);

enum {
    DECIMAL_DIGITS_MAX = 20
};

/* Fills `digits` from its end, with no terminator, and returns the first. */
static inline char *spell_decimal(u64 number, char digits[DECIMAL_DIGITS_MAX])
{
    char *first = digits + DECIMAL_DIGITS_MAX;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return first;
}

/* It is many times faster than fprintf(). */
void put_decimal(FILE *out, u64 number);
