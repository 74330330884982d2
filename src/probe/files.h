/* Finding the files of a program for a plan: before it runs, and while it does. */
#pragma once

#include "probe/plan.h"

bool files_add_path(struct plan *plan, const char *path, bool is_program, GError **error);

/*
 * The command's program and the libraries that it starts with, as far as they can be told
 * beforehand.
 */
bool files_add_command(struct plan *plan, const char *command, GError **error);

/* The files that descriptions name by their paths. */
bool files_add_named(struct plan *plan, const GArray *descriptions, GError **error);

struct mapped_file {
    struct traced_file *file;
    u64 bias; /* a run-time address less its link-time address */
};

/* An array of struct mapped_file. `error` may be set too, as by plan_add_file(). */
GArray *files_add_process(struct plan *plan, u32 pid, GError **error);

/* Resolves the IFUNCs whose resolvers have run, by what the process's import slots now hold. */
void files_resolve_from_imports(struct plan *plan, u32 pid, const GArray *mapped);
