/* Hands the kernel what a walk in user space has shown it to lack. */
#pragma once

#include "process/binaries.h"
#include "process/processes.h"
#include "unwind/pager.h"
#include "unwind/walk.h"

/* Returns whether the kernel learnt anything. */
bool teach_kernel(struct pager *pager, struct binaries *binaries, const struct process *process,
                  u32 generation, const struct walk *walk);
