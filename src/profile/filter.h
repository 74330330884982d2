/* Which of a profile's samples to look at. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* What is nullptr or zero lets all through. */
struct filter {
    char *event;
    char **threads, **processes; /* ids, or globs for names; any of them will do */
    GRegex *focus, *ignore;      /* for the name of a frame that a stack must have, or must not */
    struct span time;
};

void filter_clear(struct filter *filter);

bool filter_is_set(const struct filter *filter);

/* Fails where the profile lacks what the filter asks about. */
bool filter_check(const struct filter *filter, const struct profile *profile, GError **error);

/*
 * Drops from `samples`, which are the profile's or like them, those that do not pass. A wait that
 * reaches outside the span of time is shortened.
 */
void filter_samples(const struct filter *filter, const struct profile *profile, GArray *samples);

/* Does that to the profile's own, and brings its facts in line. */
void filter_profile(const struct filter *filter, struct profile *profile);
