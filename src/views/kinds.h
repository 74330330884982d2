/* The colour of each kind of frame, in the SVG and in the page. */
#pragma once

#include "profile/calltree.h"

struct kind_style {
    const char *label;
    unsigned hue, saturation;
};

extern const struct kind_style kind_styles[NODE_KINDS];
