/* The three kinds of drawing. Each borrows its arguments. */
#pragma once

#include "profile/difference.h"
#include "views/svg/drawing.h"

struct drawing *draw_graph(const struct calltree *tree, const struct drawing_options *options);

/*
 * The tree must be weighed by value, and have its samples' leaves and, unless its profile is an
 * aggregate, a label for each thread. An aggregate is drawn in the order of its lines.
 */
struct drawing *draw_chart(const struct calltree *tree, const struct drawing_options *options);

struct drawing *draw_difference(const struct difference *difference,
                                const struct drawing_options *options);
