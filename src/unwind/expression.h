/* The DWARF expressions that call frame information may use (DWARF 5, 2.5.1 and 6.4.2). */
#pragma once

#include "unwind/row.h"

/* Runs `program` on a stack that starts with `*initial`, or empty if that is nullptr. */
enum row_outcome expression_evaluate(struct bytes program, const struct frame_state *frame,
                                     const u64 *initial, u64 *result);
