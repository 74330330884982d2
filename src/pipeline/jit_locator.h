/* Locations, and names, for addresses in generated code. */
#pragma once

#include "process/processes.h"
#include "profile/profile.h"

/* Borrows `profile`. */
struct jit_locator *jit_locator_new(struct profile *profile);
DECLARE_DESTRUCTOR(jit_locator)

/* `time` is on the clock of the samples. */
u32 jit_locator_location(struct jit_locator *locator, const struct process *process, u64 address,
                         u64 time);

/* To follow the emptying of the profile's tables. */
void jit_locator_forget_locations(struct jit_locator *locator);

/* Whether samples should be taken in promptly, to tell functions apart that share an address. */
bool jit_locator_is_impatient(const struct jit_locator *locator);

/* Gives the final names to the code of processes that have ended or, with `all`, of every one. */
void jit_locator_settle(struct jit_locator *locator, bool all);
