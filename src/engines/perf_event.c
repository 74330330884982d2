#include "engines/perf_event.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu, unsigned long flags)
{
    attributes->size = sizeof *attributes;
    attributes->use_clockid = true;
    attributes->clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

/* The list looks like "0-3,5". */
GArray *online_cpus(GError **error)
{
    g_autofree char *list = nullptr;
    if (!g_file_get_contents("/sys/devices/system/cpu/online", &list, nullptr, nullptr)) {
        fail(error, "wick needs /sys to be mounted: cannot list the CPUs");
        return nullptr;
    }
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (char *at = list; g_ascii_isdigit(*at); at += *at == ',') {
        int cpu = (int)strtol(at, &at, 10), last = *at == '-' ? (int)strtol(at + 1, &at, 10) : cpu;
        for (; cpu <= last; cpu++)
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}
