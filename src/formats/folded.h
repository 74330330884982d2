/* Folded stacks: a line "outermost;…;leaf NUMBER" for each. */
#pragma once

#include "formats/text_lines.h"
#include "profile/calltree.h"

void folded_write(FILE *out, const struct calltree *tree);

/* Gives an aggregate profile. Lines of another form are skipped with a note, if they are few. */
struct profile *folded_read(struct text_lines *lines, GError **error);
