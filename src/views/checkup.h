/* What `wick doctor` has found, with the effect of each finding and its remedy. */
#pragma once

#include <stdio.h>

#include "engines/access.h"

struct trial {
    const char *engine;
    const char *refusal; /* "CAUSE: REMEDY", or nullptr if it works */
    bool has_kernel_frames;
};

struct checkup {
    struct trial engines[3]; /* bpf, perf and ptrace */
    struct trial counters;
    struct access access;
    bool sees_kernel_names;
};

/* nullptr if none works. */
const char *checkup_best_engine(const struct checkup *checkup);

void checkup_write(FILE *out, const struct checkup *checkup);
