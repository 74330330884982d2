/* The source text around each line that has samples. */
#pragma once

#include "views/page/tables.h"

/* A JSON object from "FILE:LINE" to that line's text, where FILE is the id of a string. */
void excerpts_write(FILE *out, const struct page_tables *tables);
