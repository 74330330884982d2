#include "engines/ptrace/calls.h"

#include <errno.h>
#include <glib.h>
#include <sys/syscall.h>

#include "isa/registers.h"

enum {
    ERESTARTNOHAND = 514, /* the kernel's own */
};

s64 call_number(const struct user_regs_struct *registers)
{
    return registers->cs == USER_64_BIT_CS ? (s64)registers->orig_rax : -1;
}

bool call_restart(struct user_regs_struct *registers)
{
    /* close() has let go of the descriptor even if it fails. */
    s64 closing = registers->cs == USER_64_BIT_CS ? SYS_close : 6;
    if ((s64)registers->orig_rax < 0 || (s64)registers->orig_rax == closing ||
        (s64)registers->rax != -EINTR)
        return false;
    registers->rax = (u64)-ERESTARTNOHAND;
    return true;
}

bool call_is_exec(const struct user_regs_struct *registers)
{
    return call_number(registers) == SYS_execve || call_number(registers) == SYS_execveat;
}

/* A time-out of the others would start again. */
static const struct {
    int number;
    bool survives;
} waits[] = {
    {SYS_futex, true},           {SYS_nanosleep, true},     {SYS_clock_nanosleep, true},
    {SYS_restart_syscall, true}, {SYS_poll, true},          {SYS_ppoll, true},
    {SYS_select, true},          {SYS_pselect6, true},      {SYS_wait4, true},
    {SYS_waitid, true},          {SYS_pause, true},         {SYS_rt_sigsuspend, true},
    {SYS_accept, true},          {SYS_accept4, true},       {SYS_epoll_wait, false},
    {SYS_epoll_pwait, false},    {SYS_epoll_pwait2, false}, {SYS_rt_sigtimedwait, false},
    {SYS_semtimedop, false},     {SYS_io_getevents, false},
};

bool call_is_wait(const struct user_regs_struct *registers)
{
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (call_number(registers) == waits[i].number)
            return true;
    return false;
}

bool call_survives_stop(s64 number, u64 fourth_argument)
{
    if (number == SYS_epoll_wait || number == SYS_epoll_pwait)
        return (int)fourth_argument < 0;
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (number == waits[i].number)
            return waits[i].survives;
    return number < 0 || number == SYS_read;
}
