/* The interactive page: one HTML file that holds the viewer and the profile. */
#pragma once

#include "profile/quality.h"

struct page_options {
    /* Inert text. The last two may be nullptr. */
    const char *title, *subtitle, *count_name;
    bool with_source;
    /* The view that it opens in. */
    bool is_chart, is_inverted, is_reversed;
};

void page_write(FILE *out, struct profile *profile, const struct quality *quality,
                const struct page_options *options);
