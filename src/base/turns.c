#include "base/turns.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* It takes no privilege, and gains no larger share. Kernels before 6.12 ignore the length. */
void ask_for_short_turns(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    struct { /* a struct sched_attr, for which glibc has neither a header nor a call */
        u32 size, policy;
        u64 flags;
        s32 nice;
        u32 priority;
        u64 runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = MILLISECOND / 4;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
