/*
 * The two files in which JIT compilers announce functions. Both grow while they are read, so a
 * parser takes the whole records at the start of `bytes`, and returns how many bytes those were.
 */
#pragma once

#include "symbols/jit_symbols.h"

/*
 * perf-PID.map: a line "START SIZE NAME" for each function, and no times. The bytes were written at
 * some time in `written`, and the last of them no earlier than `last_written`.
 */
size_t perf_map_parse(struct jit_symbols *symbols, struct bytes bytes, struct span written,
                      u64 last_written);

struct jitdump {
    bool has_header, is_invalid;
    bool has_usable_times;
};

/* jit-PID.dump, as the kernel's tools/perf/Documentation/jitdump-specification.txt has it. */
size_t jitdump_parse(struct jitdump *dump, struct jit_symbols *symbols, struct bytes bytes,
                     struct span written);
