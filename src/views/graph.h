/* The flame graph, as an image and as a page. */
#pragma once

#include "profile/calltree.h"
#include "profile/quality.h"

struct graph {
    const struct calltree *tree;
    const struct quality *quality;
};

void graph_write_svg(FILE *out, const struct graph *graph);
/* What it shares with the page. */

const char *graph_title(const struct graph *graph);

struct kind_style {
    const char *label;
    unsigned hue, saturation;
};

extern const struct kind_style kind_styles[NODE_KINDS];
