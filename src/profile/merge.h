/* Copies samples from one profile into another, with only those entries that they need. */
#pragma once

#include "profile/profile.h"

/* Borrows both. `from` may go on growing. */
struct merger *merger_new(struct profile *into, const struct profile *from);
DECLARE_DESTRUCTOR(merger)

/* Gives the id of the copy. */
u32 merger_copy_stack(struct merger *merger, u32 id);

/* `time_shift` is added to the sample's time, which stops at 0. */
void merger_add(struct merger *merger, struct sample sample, s64 time_shift);

/* Copies the names and notes that have come since. Says whether every location now has a name. */
bool merger_update_names(struct merger *merger);

/* A copy with only the entries that its samples use. */
struct profile *profile_copy_used(const struct profile *profile);

/*
 * If each has one event, and the two mean the same, spells them alike. Where their units differ,
 * both come to count samples. Says whether it did.
 */
bool profiles_reconcile(struct profile *one, struct profile *other);

/*
 * One profile of all the samples of several, in the order of their starts. It takes them out of the
 * array, which frees them.
 */
struct profile *profiles_merge(GPtrArray *profiles);
