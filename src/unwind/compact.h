/* From a row to the compact rule that the kernel applies. */
#pragma once

#include "unwind/row.h"
#include "unwind/rule.h"

/* The rule is all zeros, which is RULE_NONE, if the row does not fit. */
struct rule rule_from_row(const struct row *row);
