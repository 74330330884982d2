/*
 * The options that say how a graph looks, which are flamegraph.pl's, and the file that it goes to.
 */
#pragma once

#include "cli/cli.h"
#include "views/svg/drawing.h"

struct picture {
    char *path; /* nullptr until one is given */
    gboolean is_reversed, opens;
    struct drawing_options drawing; /* complete after picture_finish(), but for a default title */

    /* private */
    char *title, *subtitle, *count_name, *min_width, *colours;
    int width, height;
    gboolean is_inverted, hashes;
    GOptionEntry options[13];
};

/* Points `options` at the members. `about_output` is the help for -o. */
void picture_init(struct picture *picture, const char *about_output);
void picture_clear(struct picture *picture);

bool picture_finish(struct picture *picture, GError **error);

bool picture_is_page(const struct picture *picture);

/* With --open, has the desktop show the file. It says so if it cannot. */
void picture_show(const struct picture *picture);
