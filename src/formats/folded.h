/* Folded stacks: a line "outermost;…;leaf NUMBER" for each. */
#pragma once

#include "formats/text_lines.h"
#include "profile/calltree.h"

void folded_write(FILE *out, const struct calltree *tree);

/*
 * Gives an aggregate profile. If each of `first_lines` has two counts, they are the events "after"
 * and "before", in that order.
 */
struct profile *folded_read(struct text_lines *lines, char **first_lines, GError **error);

/* Whether these can be nothing else. */
bool folded_recognise(char **first_lines);
