#pragma once

#include <stdio.h>

#include "base/types.h"

/* Inert text, with the quotes. It is also safe inside an HTML script element. */
void put_json_string(FILE *out, const char *text);

/* It is many times faster than fprintf(). */
void put_decimal(FILE *out, u64 number);
