#include "unwind/cut.h"

#include <string.h>

static const struct {
    const char *reason, *remedy;
} cuts[CUT_COUNT] = {
    [CUT_NONE] = {"", nullptr},
    [CUT_NO_INFO] = {"no unwind info", nullptr},
    [CUT_BAD_INFO] = {"wrong unwind info", nullptr},
    [CUT_DEPTH] = {"depth limit", "raise --max-depth"},
    [CUT_KERNEL_DEPTH] = {"kernel depth limit", "raise the sysctl kernel.perf_event_max_stack"},
    [CUT_STACK_MISSING] = {"stack not copied", nullptr},
    [CUT_REGISTER_LOST] = {"register lost", nullptr},
    [CUT_UNKNOWN_MAPPING] = {"unknown mapping", nullptr},
    [CUT_UNREADABLE_FILE] = {"unreadable file", nullptr},
    [CUT_FRAME_POINTER] = {"no frame pointer", "leave out --unwind fp"},
    [CUT_BUFFER_FULL] = {"buffer full", "lower -F"},
    [CUT_32_BIT] = {"32-bit code", nullptr},
    [CUT_OVER_64_KB] = {"stack over 64 KB", "use --engine bpf or ptrace"},
    [CUT_NOT_SEEN] = {"never caught", nullptr},
    [CUT_NOT_ALLOWED] = {"not allowed", "see 'wick doctor'"},
    [CUT_NOT_RECORDED] = {"not recorded", nullptr},
    [CUT_OTHER_STACK] = {"runtime's stack not copied", "if by the perf engine, use bpf or ptrace"},
    [CUT_UNKNOWN_RUNTIME] = {"unknown runtime",
                             "wick does not know how this build of GHC lays out its stacks"},
};

const char *cut_reason(enum cut cut)
{
    return cuts[cut].reason;
}

const char *cut_remedy(const char *reason)
{
    for (int cut = 0; cut < CUT_COUNT; cut++)
        if (strcmp(cuts[cut].reason, reason) == 0)
            return cuts[cut].remedy;
    return nullptr;
}
