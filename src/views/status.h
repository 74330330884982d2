/* A live line at the foot of the terminal that stderr leads to, if it leads to one. */
#pragma once

#include "base/scope.h"
#include "base/types.h"

struct status *status_new(void);
/* Leaves the terminal as it was. */
DECLARE_DESTRUCTOR(status)

/* `text` is ASCII. Nothing is shown while the terminal is another program's to draw on. */
void status_show(struct status *status, const char *text);
void status_hide(struct status *status);
