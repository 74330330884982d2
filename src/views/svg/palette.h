/* Colours, as 0xRRGGBB. A name has the same one in every graph. */
#pragma once

#include "profile/calltree.h"

/* The first shows the kind of each frame, and the rest are flamegraph.pl's. nullptr ends the list.
 */
extern const char *const palette_names[];

bool palette_shows_kinds(int palette);

u32 palette_fill(int palette, enum node_kind kind, const char *name);

/* `saturation` and `lightness` are percentages. */
u32 colour_from_hsl(unsigned hue, unsigned saturation, unsigned lightness);
