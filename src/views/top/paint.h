/* Draws a scene on the screen. */
#pragma once

#include "views/top/scene.h"

struct captions {
    const char *title, *headline;
    const char *state; /* such as "paused"; may be empty */
    const char *footer;
    const char *explanation; /* for when there are no samples */
};

void paint(const struct scene *scene, const struct captions *captions);

/* Of the graph, in columns, and of the pane that has the keys, in rows. */
unsigned paint_width(void);
int paint_page_height(void);
