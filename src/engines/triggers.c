#include "engines/triggers.h"

#include "base/clock.h"

#define TIME(name, running, waiting) \
    {name, "nanoseconds", running, waiting, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK}
#define SOFTWARE(name, config) \
    {name, name, false, false, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config}
#define HARDWARE(name, config) \
    {name, name, false, false, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config}

const struct trigger triggers[] = {
    TIME("cpu", true, false),
    TIME("wall", true, true),
    TIME("off-cpu", false, true),
    SOFTWARE("page-faults", PAGE_FAULTS),
    SOFTWARE("context-switches", CONTEXT_SWITCHES),
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    {"ghc-alloc", "bytes", .type = TRIGGER_OF_GHC, GHC_ALLOCATION},
    {"ghc-blackhole", "blocks", .type = TRIGGER_OF_GHC, GHC_BLOCKING},
    {},
};

struct perf_event_attr trigger_attributes(const struct trigger *trigger, u32 frequency, u64 period)
{
    struct perf_event_attr attributes = {.type = trigger->type, .config = trigger->config};
    attributes.freq = trigger->type == PERF_TYPE_HARDWARE && !period;
    if (attributes.freq)
        attributes.sample_freq = frequency;
    else
        attributes.sample_period = trigger_is_time(trigger) ? SECOND / frequency : period;
    return attributes;
}

struct perf_event_attr trigger_on_each_switch(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES, .sample_period = 1};
}
