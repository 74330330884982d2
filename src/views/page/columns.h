/* The page's numbers as compact text, which viewer/model/data.ts reads. */
#pragma once

#include "views/page/tables.h"

void columns_write(FILE *out, const struct page_tables *tables);
