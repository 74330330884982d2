/* Text from programs and files, made safe to show. */
#pragma once

#include "base/types.h"

static inline bool is_printable_ascii(const char *text, size_t length)
{
    u8 other = 0;
    for (size_t i = 0; i < length; i++)
        other |= (u8)(text[i] - ' ') > '~' - ' ';
    return !other;
}

/* A copy in which each byte that is not part of a printable UTF-8 character is spelled \xNN. */
char *make_inert(const char *text);
