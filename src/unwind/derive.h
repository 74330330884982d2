/* Rows worked out from machine code, for where the tables are absent or wrong. */
#pragma once

#include "unwind/fde.h"
#include "unwind/paths.h"
#include "unwind/row.h"

struct derived {
    struct row row;
    /* False if it assumes that some call returns, or where the function starts. */
    bool is_certain;
    /* If not 0, the row holds only where it puts the CFA this far above the stack pointer. */
    s32 frame_size;
};

/* For code in a `gap` between FDEs: by following it to a return, or else by its frame pointer. */
bool derive_without_table(struct text *text, struct span gap, struct position at,
                          struct derived *derived);

/*
 * For code that was interrupted at `pc` with no frame pointer of its own in place, if that is so.
 */
bool derive_in_generated_code(struct text *text, u64 pc, struct derived *derived);

/* Whether the code refutes the row that its FDE `claims`. If so, `derived` is the true one. */
bool derive_refutation(struct text *text, const struct fde *fde, const struct row *claims,
                       struct position at, struct derived *derived);

/* A row that needs no register but the stack pointer, if the frame has a fixed size. */
bool derive_on_stack_pointer(struct text *text, const struct fde *fde, struct position at,
                             struct derived *derived);
