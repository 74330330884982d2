/* The live view: the latest samples as a list of functions and as a flame graph. */
#pragma once

#include "profile/filter.h"
#include "profile/quality.h"
#include "views/top/screen.h"

/* Borrows both. `window` is how far back it looks, or 0 for all the way. */
struct top *top_new(struct screen *screen, const struct filter *filter, u64 window);
DECLARE_DESTRUCTOR(top)

/* Takes in the profile's samples from index `first` on, and redraws if that is due. */
void top_update(struct top *top, struct profile *profile, const struct quality *quality,
                guint first, bool is_sampling);

enum wish {
    WISH_NOTHING,
    WISH_SAVE,
    WISH_QUIT,
};

/* Reads the keys that have been pressed, up to the first that it cannot see to itself. */
enum wish top_listen(struct top *top);

/* Shows a message until the next key. */
void top_say(struct top *top, const char *message);

/* Of the samples in the window, or nullptr if there has been no update. */
const struct calltree *top_last_tree(struct top *top);

/* Adds a pointer to each id of a stack that it keeps. */
void top_list_stacks(struct top *top, GPtrArray *ids);
