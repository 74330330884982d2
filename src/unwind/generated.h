/*
 * Steps from code that a JIT compiler has made, or ships ready-made. It is taken to keep frame
 * pointers.
 */
#pragma once

#include "unwind/walk.h"

/*
 * The row for the walk's last frame, which may be put in `derived`. nullptr if its code can no
 * longer be read.
 */
const struct row *generated_row(const struct walk *walk, const struct frame_state *frame,
                                struct derived *derived);

/* Gives the last frame's site, which has no row, a presumed one. */
void generated_presume_built_in(struct walk *walk, const struct frame_state *frame);
