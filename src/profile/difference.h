/*
 * Two call trees, merged by name. Normalised, the earlier one is scaled to the total of the later,
 * so that what changes are shares.
 *
 * Sampling is a Poisson process: a weight W made of samples of weight q has the variance W·q. A
 * change is taken for noise unless it is several standard deviations of the two together.
 */
#pragma once

#include "profile/calltree.h"

struct change_of_weight {
    double before, after; /* in the unit of the later tree, and scaled */
};

struct changed_node {
    const struct calltree *tree; /* either one that has it */
    const struct node *node;
    u32 depth, end; /* as in struct node */
    struct change_of_weight self, total;
};

struct difference {
    const struct calltree *before, *after;
    bool is_absolute;
    double factor; /* by which the earlier weights are scaled */
    GArray *nodes; /* of struct changed_node, in the order of a call tree's */
};

/* Borrows the trees. */
struct difference *difference_new(const struct calltree *before, const struct calltree *after,
                                  bool is_absolute);
DECLARE_DESTRUCTOR(difference)

/* An array of struct changed_node, one for each name, the greatest change in self weight first. */
GArray *difference_functions(const struct difference *difference);

bool difference_is_noise(const struct difference *difference, struct change_of_weight change);

/* The change as a percentage of the earlier total. */
double difference_percent(const struct difference *difference, struct change_of_weight change);

static inline const char *changed_name(const struct changed_node *changed)
{
    return calltree_name(changed->tree, changed->node);
}
