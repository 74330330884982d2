/* The user that a command is to run as. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

/* By name or by number. */
struct account *account_find(const char *user, GError **error);
DECLARE_DESTRUCTOR(account)

/* Takes on its ids, groups, HOME, USER and LOGNAME, or returns false with errno set. */
bool account_become(const struct account *account);
