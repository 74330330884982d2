/* The records of perf's stream that change a process, as perf_event_open(2) lays them out. */
#pragma once

#include "base/cursor.h"
#include "process/processes.h"

/*
 * Reads one whole record, which ends in its time: PERF_SAMPLE_TIME alone, with sample_id_all. False
 * if it changes nothing; the time is set even so.
 */
bool perf_record_parse_change(struct bytes record, struct change *change);
