/* The records of perf's stream that change a process, as perf_event_open(2) lays them out. */
#pragma once

#include "base/cursor.h"
#include "isa/registers.h"
#include "process/processes.h"

/* Reads one whole record, of that time. False if it changes nothing. Clear it either way. */
bool perf_record_parse_change(struct bytes record, u64 time, struct change *change);

/*
 * Reads a sample's user registers, of x86, which `mask` lists. Says whether they are of 32-bit
 * code.
 */
bool perf_record_read_registers(struct cursor *cursor, u64 mask, bool is_in_kernel,
                                struct registers *registers);
