/* A picture made of rows of boxes, as flame graphs, flame charts and their differences all are. */
#pragma once

#include "profile/calltree.h"

struct drawing_options {
    /* Inert text. The last two may be nullptr. */
    const char *title, *subtitle, *count_name;
    unsigned width, row_height; /* in pixels */
    double min_width;           /* of a box that is drawn, as a share of the whole */
    int palette;                /* an index into palette_names */
    bool is_inverted;           /* so that roots are at the top */
};

enum {
    DRAWING_MARGIN = 10
};

struct box {
    u32 row; /* from the top */
    u32 fill;
    u64 start, length;
    const char *name;
    const char *details; /* for the tooltip, after the name; nullptr for the weight and its share */
};

struct legend_entry {
    const char *label;
    u32 fill;
};

struct drawing {
    const struct drawing_options *options;
    const struct calltree *tree; /* says how to spell weights */
    const char *headline;
    const char *explanation; /* shown in place of boxes, where there are none */
    const char *whole; /* what a search finds a share of; nullptr if widths add up to nothing */
    u64 length, total; /* of the axis, and of that whole */
    u64 axis_start;    /* with `has_axis`, the time at the left edge */
    bool has_axis;
    u32 row_count;
    GArray *boxes;      /* those of a track together */
    GArray *track_ends; /* of guint: the count of boxes up to the end of each */
    GArray *legend;
    GStringChunk *texts;
};

struct drawing *drawing_new(const struct drawing_options *options, const struct calltree *tree);
DECLARE_DESTRUCTOR(drawing)

static inline bool drawing_shows(const struct drawing *drawing, u64 length)
{
    return length && (double)length >= drawing->options->min_width * (double)drawing->length;
}

/* Until drawing_end_track(), a box's row is its depth. */
static inline void drawing_add(struct drawing *drawing, struct box box)
{
    g_array_append_val(drawing->boxes, box);
}

/* Puts the boxes that were added since the last call below all earlier ones. */
void drawing_end_track(struct drawing *drawing);

/* The colour of a node, by the palette. The legend gains its kind, if the palette shows kinds. */
u32 drawing_fill(struct drawing *drawing, const struct node *node);

/* Writes SVG that zooms and searches in a browser, and is a plain image elsewhere. */
void drawing_write(FILE *out, const struct drawing *drawing);
/* The same, as the body of a page. */
void drawing_write_html(FILE *out, const struct drawing *drawing);
