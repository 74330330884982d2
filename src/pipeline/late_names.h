/*
 * Names that come after the fact: those that a recorder did not get round to, and better ones from
 * debug files that have been installed or downloaded since.
 */
#pragma once

#include "object/debuginfod.h"
#include "profile/profile.h"

/* Borrows `directories`, the user's folders of debug files, which may be nullptr. */
struct late_names *late_names_new(char **directories);
DECLARE_DESTRUCTOR(late_names)

/* nullptr unless a debuginfod server is named. */
struct fetcher *late_names_fetcher(struct late_names *names);

/* Starts to download for each new module that has no DWARF here. It does not wait. */
void late_names_request(struct late_names *names, const struct profile *profile);

/*
 * Ends the downloads, and leaves no location without a name. A file is used only if it is the one.
 */
void late_names_apply(struct late_names *names, struct profile *profile);
