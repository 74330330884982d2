#include "base/turns.h"

#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/*
 * Short turns take no privilege, and kernels before 6.12 ignore them. Among thousands of busy
 * threads only a larger share helps, which does take one. A user's own `nice` stands.
 */
void ask_for_short_turns(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    struct { /* a struct sched_attr, for which glibc has neither a header nor a call */
        u32 size, policy;
        u64 flags;
        s32 nice;
        u32 priority;
        u64 runtime, deadline, period;
    } attributes = {};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = MILLISECOND / 4;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    attributes.nice = attributes.nice ? attributes.nice : PRIO_MIN;
    attributes.flags |= SCHED_FLAG_RESET_ON_FORK;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
