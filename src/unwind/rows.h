/* The row compiler: runs an FDE's instructions and yields the rows that they describe. */
#pragma once

#include "unwind/fde.h"
#include "unwind/row.h"

enum {
    ROWS_REMEMBERED_MAX = 16
};

struct rows {
    struct span span; /* where `row` holds */
    struct row row;
    /* private */
    const struct fde *fde;
    struct cursor code;
    struct register_rule initial[REG_COUNT];
    unsigned remembered_count;
    struct row remembered[ROWS_REMEMBERED_MAX];
};

/* Rows come in order of address. They stop short at an instruction that makes no sense. */
void rows_begin(struct rows *rows, const struct fde *fde);
bool rows_next(struct rows *rows);

bool rows_find(const struct fde *fde, u64 address, struct row *row);
