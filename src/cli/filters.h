/* The options that narrow down what a command shows. */
#pragma once

#include "cli/cli.h"
#include "profile/filter.h"

struct filters {
    struct filter filter; /* complete after filters_finish() */
    char *focus, *ignore, *time;
    /* --event comes first, so that a command which has its own can leave it out. */
    GOptionEntry options[7];
};

/* Points `options` at the members. */
void filters_init(struct filters *filters);
void filters_clear(struct filters *filters);

bool filters_finish(struct filters *filters, GError **error);
