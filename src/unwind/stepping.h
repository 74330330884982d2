/* The parts of a walk that the files beside walk.c use too. */
#pragma once

#include "unwind/walk.h"

static inline const struct site *walk_last_site(const struct walk *walk)
{
    return walk->frames[walk->count - 1].site;
}

/* Adds a frame, and says whether the walk goes on from it. */
bool walk_admit(struct walk *walk, u64 frame);

/* Ends the walk, and returns false for the convenience of those who go on while it is true. */
bool walk_finish(struct walk *walk, enum cut cut);

/* Has the last step count only if the walk goes on to a root. */
void walk_doubt_last_step(struct walk *walk);
