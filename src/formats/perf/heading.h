/*
 * The heading of a sample in `perf script`. -F can leave out any of its fields:
 *
 *   NAME PID/TID [CPU] TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL (FILE)
 */
#pragma once

#include "base/cursor.h"

struct heading {
    struct bytes name, event;
    u32 pid, tid; /* 0 if not given */
    u64 time, period;
    bool has_time, has_period;
    const char *frame; /* of a sample that has no call chain, or nullptr */
};

/* `indent` is the white space that came before `text`. Says whether it has a time or an event. */
bool heading_parse(const char *text, size_t indent, struct heading *heading);
