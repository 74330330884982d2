/* The stacks of a process's threads, each distinct one once. */
#pragma once

#include "engines/ptrace/dump.h"

/* `threads` is an array of struct dumped_thread that is not empty. Locations must have names. */
void threads_write(FILE *out, const struct profile *profile, const GArray *threads);

/* A new string with a numbered line for each frame, from the innermost out. */
char *threads_describe_stack(const struct profile *profile, u32 stack);
