#include "base/budget.h"

#include <sys/resource.h>

constexpr u64 MIB = 1ULL << 20;

enum {
    RATIO_MAX = 1000,
    /* Up to these, any ratio will do. */
    FREE_MEMORY_MIB = 256,
    FREE_UNPACKED_MIB = 1024,
    MEMORY_MAX_GIB = 8,
};

static u64 peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (u64)usage.ru_maxrss << 10;
}

struct budget budget_begin(void)
{
    return (struct budget){.memory_before = peak_memory()};
}

bool budget_check(const struct budget *budget, GError **error)
{
    u64 memory = peak_memory() - budget->memory_before, allowed = budget->taken * RATIO_MAX;
    if (memory > MAX(allowed, FREE_MEMORY_MIB * MIB) ||
        budget->unpacked > MAX(allowed, FREE_UNPACKED_MIB * MIB))
        return fail(error, "it unpacks to over %d times its size, which is the limit", RATIO_MAX);
    return memory <= MEMORY_MAX_GIB * MIB << 10 ||
           fail(error, "it needs over %d GiB of memory, which is the limit", MEMORY_MAX_GIB);
}
