/* Follows the files in which one process's JIT compiler announces its functions. */
#pragma once

#include "process/processes.h"
#include "symbols/jit_symbols.h"

/*
 * Call it while the process lives: that is when its root, its id there and its owner can be learnt.
 */
struct jit_files *jit_files_new(const struct process *process);
DECLARE_DESTRUCTOR(jit_files)

/* Looks for a jitdump among the process's mappings, which is how one is announced. */
void jit_files_notice_mappings(struct jit_files *files, const struct process *process,
                               GPtrArray *notes);

/* Reads what has been added. A file that is refused gets a note, once. */
void jit_files_read(struct jit_files *files, bool is_last_time, GPtrArray *notes);

/* Whether a file is being followed whose entries are dated only by when they are seen. */
bool jit_files_need_watching(const struct jit_files *files);

/* `line` is set to the source line, or to nullptr. */
struct jit_match jit_files_find(const struct jit_files *files, u64 address, struct span when,
                                const struct jit_line **line);
