#include "engines/ptrace/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "isa/registers.h"
#include "process/tasks.h"

enum {
    ERESTARTNOHAND = 514, /* the kernel's own */
    TRANSFER_MAX = 0x7ffff000,
};

/* -1 outside a call, and in a 32-bit program, whose calls have other numbers. */
static s64 number_of(const struct user_regs_struct *registers)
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

static bool takes_list(const struct user_regs_struct *registers)
{
    return number_of(registers) == SYS_writev || number_of(registers) == SYS_sendmsg;
}

static u64 size_asked(const struct user_regs_struct *registers)
{
    return number_of(registers) == SYS_getrandom ? registers->rsi : registers->rdx;
}

bool call_is_long_transfer(const struct user_regs_struct *registers)
{
    switch (number_of(registers)) {
    case SYS_read:
    case SYS_write:
    case SYS_getrandom:
        return size_asked(registers) > PIPE_BUF;
    case SYS_sendto:
        return size_asked(registers) > PIPE_BUF && !(registers->r10 & MSG_DONTWAIT);
    case SYS_recvfrom:
        return (registers->r10 & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC)) ==
               MSG_WAITALL;
    case SYS_writev:
        return true;
    case SYS_sendmsg:
        return !(registers->rdx & MSG_DONTWAIT);
    default:
        return false;
    }
}

/* A short datagram is whole, so it matters what kind of socket this is. */
static bool is_stream(const char *path)
{
    char protocol[32] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM"));
}

static bool waits_for_all(u32 tid, const struct user_regs_struct *registers)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/fd/%u", tid, (u32)registers->rdi);
    g_autofree char *notes = g_strdup_printf("fdinfo/%u", (u32)registers->rdi);
    char text[256];
    struct stat status;
    if (stat(path, &status) != 0 || !tasks_read_file(tid, tid, notes, text, sizeof text))
        return false;
    if (number_of(registers) == SYS_read) /* as from /dev/zero or /dev/urandom */
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR &&
               minor(status.st_rdev) <= 9;
    const char *flags = strstr(text, "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK) &&
           (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
            (S_ISSOCK(status.st_mode) && is_stream(path)));
}

bool call_was_cut_short(u32 tid, const struct user_regs_struct *registers)
{
    if (!call_is_long_transfer(registers) || (s64)registers->rax <= 0)
        return false;
    if (takes_list(registers) ? registers->rax < PIPE_BUF
                              : registers->rax >= MIN(size_asked(registers), TRANSFER_MAX))
        return false;
    return number_of(registers) == SYS_getrandom || waits_for_all(tid, registers);
}

bool call_continue(struct user_regs_struct *registers)
{
    if (takes_list(registers))
        return false;
    bool has_descriptor = number_of(registers) != SYS_getrandom;
    *(has_descriptor ? &registers->rsi : &registers->rdi) += registers->rax;
    *(has_descriptor ? &registers->rdx : &registers->rsi) -= registers->rax;
    registers->rax = registers->orig_rax;
    registers->rip -= SYSCALL_LENGTH;
    return true;
}

struct user_regs_struct call_join(const struct user_regs_struct *first,
                                  const struct user_regs_struct *rest)
{
    struct user_regs_struct joined = *first;
    joined.rax += (u64)MAX((s64)rest->rax, 0);
    return joined;
}

bool call_is_exec(const struct user_regs_struct *registers)
{
    return number_of(registers) == SYS_execve || number_of(registers) == SYS_execveat;
}

bool call_is_wait(const struct user_regs_struct *registers)
{
    static const int waits[] = {
        SYS_futex,      SYS_nanosleep,   SYS_clock_nanosleep, SYS_restart_syscall,
        SYS_poll,       SYS_ppoll,       SYS_select,          SYS_pselect6,
        SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2,    SYS_wait4,
        SYS_waitid,     SYS_pause,       SYS_rt_sigsuspend,   SYS_rt_sigtimedwait,
        SYS_accept,     SYS_accept4,     SYS_semtimedop,      SYS_io_getevents};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (number_of(registers) == waits[i])
            return true;
    return false;
}
