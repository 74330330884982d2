/* Folded stacks: a line "outermost;…;leaf WEIGHT" for each distinct stack. */
#pragma once

#include "profile/calltree.h"

void folded_write(FILE *out, const struct calltree *tree);
