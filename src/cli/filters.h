/* The options that narrow down what a command shows. */
#pragma once

#include "cli/cli.h"
#include "profile/filter.h"

struct filters {
    struct filter filter; /* complete after filters_finish() */
    char *focus, *ignore, *time;
    GOptionEntry options[7]; /* --event comes first */
};

/* The table of options for a command whose target has an --event of its own. */
#define FILTER_OPTIONS_BUT_EVENT(filters) ((filters).options + 1)

/* Points `options` at the members. */
void filters_init(struct filters *filters);
void filters_clear(struct filters *filters);
#define auto_filters __attribute__((cleanup(filters_clear))) struct filters

bool filters_finish(struct filters *filters, GError **error);
