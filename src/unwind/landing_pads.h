/* Where exceptions enter a function, from the table of call sites that its FDE points to. */
#pragma once

#include <glib.h>

#include "isa/text.h"
#include "unwind/fde.h"

/* Appends their addresses, as u64. `image` reads any loaded part of the file. */
void landing_pads_find(const struct fde *fde, struct text_source image, GArray *pads);
