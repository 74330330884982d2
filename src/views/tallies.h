/* What the kernel has added up during a trace. */
#pragma once

#include "probe/kernel.h"

/* "FUNCTION:WHERE" for each probe that can be attached. */
void tallies_write_probes(FILE *out, const struct plan *plan, bool has_addresses);

/*
 * The same with counts. Functions that share a name, as in two programs, add up their entries and
 * returns.
 */
void tallies_write_counts(FILE *out, const struct plan *plan, const struct probe_kernel *kernel);

/* A table of the functions that were called, by total time, and a histogram for each. */
void tallies_write_times(FILE *out, const struct plan *plan, const struct probe_kernel *kernel,
                         bool counts_unwound);

/* A message for each kind of loss that there was. */
void tallies_write_losses(FILE *out, const struct trace_control *control);
