/* From a run-time address to its site, for the unwinder, and to its location, for the profile. */
#pragma once

#include "process/binaries.h"
#include "process/processes.h"
#include "profile/profile.h"
#include "unwind/walk.h"

/* Borrows both. Each new location is handed to a namer. */
struct locator *locator_new(struct profile *profile, const struct debug_options *options);
DECLARE_DESTRUCTOR(locator)

/*
 * Nearly every target runs the same libc and loader as wick, and unpacking their DWARF takes longer
 * than a short command does. This starts on it in the background.
 */
void locator_prepare_libc(struct locator *locator);

struct binaries *locator_binaries(struct locator *locator);
/* Puts the names that are ready into the profile or, with `waits`, all of them. */
void locator_collect_names(struct locator *locator, bool waits);

/* Waits for the names of the locations so far, where more are to come. Says whether all came. */
bool locator_wait_for_names(struct locator *locator, u64 patience);

/* Lets go of files that have not been mapped for a while. These must be all the processes. */
void locator_close_unused(struct locator *locator, const struct processes *processes);

/* To follow the emptying of the profile's table of locations, all of which had their names. */
void locator_forget_locations(struct locator *locator);

/* The longest that samples should wait before they are taken in. */
u64 locator_patience(const struct locator *locator);

/* Opens the frame's file if need be. nullptr where the process has no code. */
const struct site *locator_site(struct locator *locator, const struct process *process, u64 frame);

u32 locator_user_location(struct locator *locator, const struct process *process,
                          const struct walk_frame *frame, u64 time);

/*
 * Says how to name a kernel address. The name may be nullptr, and need last only until the next
 * call.
 */
typedef const char *kernel_namer(void *context, u64 address);
void locator_set_kernel_namer(struct locator *locator, kernel_namer *name, void *context);

/* For another kernel than the running one. 0 hides it. */
void locator_set_kernel_base(struct locator *locator, u64 base);

/* If kptr_restrict hides the kernel's addresses, they all have the same location. */
bool locator_is_kernel_hidden(struct locator *locator);
u32 locator_kernel_location(struct locator *locator, u64 address);
