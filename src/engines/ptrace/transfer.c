#include "engines/ptrace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "engines/ptrace/calls.h"
#include "isa/registers.h"
#include "process/procfs.h"
#include "process/tasks.h"

enum {
    TRANSFER_MAX = 0x7ffff000, /* that the kernel moves in one call */
    NONE = -1,
};

/* What the descriptor must be, for a whole transfer to be the rule. */
enum medium {
    MEDIUM_ANY,
    MEDIUM_STREAM,  /* a pipe, a terminal or a stream socket, that blocks */
    MEDIUM_ENDLESS, /* as /dev/zero and /dev/urandom are */
    MEDIUM_BLOCKING,
};

/* Each of the four is the place of an argument, or NONE. */
static const struct shape {
    int number;
    enum medium medium;
    int buffer, size, flags, offset;
    int flat; /* for a call that takes a list of buffers, the one that takes one; else NONE */
} shapes[] = {
    {SYS_write, MEDIUM_STREAM, 1, 2, NONE, NONE, NONE},
    {SYS_sendto, MEDIUM_STREAM, 1, 2, 3, NONE, NONE},
    {SYS_recvfrom, MEDIUM_STREAM, 1, 2, 3, NONE, NONE},
    {SYS_read, MEDIUM_ENDLESS, 1, 2, NONE, NONE, NONE},
    {SYS_pread64, MEDIUM_ENDLESS, 1, 2, NONE, 3, NONE},
    {SYS_getrandom, MEDIUM_ANY, 0, 1, NONE, NONE, NONE},
    {SYS_sendfile, MEDIUM_BLOCKING, NONE, 3, NONE, NONE, NONE},
    {SYS_copy_file_range, MEDIUM_ANY, NONE, 4, NONE, NONE, NONE},
    {SYS_writev, MEDIUM_STREAM, 1, 2, NONE, NONE, SYS_write},
    {SYS_readv, MEDIUM_ENDLESS, 1, 2, NONE, NONE, SYS_read},
    {SYS_preadv, MEDIUM_ENDLESS, 1, 2, NONE, NONE, SYS_read},
    {SYS_sendmsg, MEDIUM_STREAM, 1, NONE, 2, NONE, SYS_sendto},
    {SYS_recvmsg, MEDIUM_STREAM, 1, NONE, 2, NONE, SYS_recvfrom},
};

static u64 *argument(struct user_regs_struct *registers, int place)
{
    u64 *all[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                  &registers->r10, &registers->r8,  &registers->r9};
    return all[place];
}

static const struct shape *shape_of(struct user_regs_struct registers)
{
    const struct shape *shape = shapes;
    while (shape->number != call_number(&registers))
        if (++shape == shapes + G_N_ELEMENTS(shapes))
            return nullptr;
    u64 flags = shape->flags == NONE ? 0 : *argument(&registers, shape->flags);
    bool receives = shape->number == SYS_recvfrom || shape->number == SYS_recvmsg;
    if (receives)
        return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC | MSG_OOB)) ==
                       MSG_WAITALL
                   ? shape
                   : nullptr;
    bool is_short = shape->flat == NONE && *argument(&registers, shape->size) <= PIPE_BUF;
    return is_short || (flags & (MSG_DONTWAIT | MSG_OOB)) ? nullptr : shape;
}

bool transfer_is_long(const struct user_regs_struct *registers)
{
    return shape_of(*registers);
}

/* A short datagram is whole, so it matters what kind of socket this is. */
static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM"));
}

static bool is_medium(u32 tid, u32 fd, enum medium medium)
{
    enum {
        LAST_RANDOM_DEVICE = 9
    };
    g_autofree char *path = g_strdup_printf("/proc/%u/fd/%u", tid, fd),
                    *notes = g_strdup_printf("fdinfo/%u", fd);
    char text[256];
    struct stat status;
    if (medium == MEDIUM_ANY || stat(path, &status) != 0 ||
        !tasks_read_file(tid, tid, notes, text, sizeof text))
        return medium == MEDIUM_ANY;
    if (medium == MEDIUM_ENDLESS)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR &&
               minor(status.st_rdev) <= LAST_RANDOM_DEVICE;
    const char *flags = strstr(text, "flags:");
    if (!flags || (strtoul(flags + strlen("flags:"), nullptr, 8) & O_NONBLOCK))
        return false;
    /* Into a pipe, sendfile() moves only what fits. */
    if (medium == MEDIUM_BLOCKING)
        return !S_ISFIFO(status.st_mode);
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
           (S_ISSOCK(status.st_mode) && is_stream_socket(path));
}

/* The rest of the buffer in which the first `done` bytes of a list end; empty after the last. */
static struct iovec find_rest(u32 tid, const struct shape *shape, struct user_regs_struct registers,
                              u64 done)
{
    struct msghdr message = {.msg_iov = (void *)*argument(&registers, shape->buffer)};
    if (shape->size != NONE)
        message.msg_iovlen = *argument(&registers, shape->size);
    else if (process_read_memory(tid, (u64)message.msg_iov, &message, sizeof message) !=
             sizeof message)
        return (struct iovec){};
    struct iovec list[IOV_MAX];
    size_t count = process_read_memory(tid, (u64)message.msg_iov, list,
                                       MIN(message.msg_iovlen, IOV_MAX) * sizeof *list) /
                   sizeof *list;
    for (size_t i = 0; i < count; done -= list[i++].iov_len)
        if (done < list[i].iov_len)
            return (struct iovec){(u8 *)list[i].iov_base + done, list[i].iov_len - done};
    return (struct iovec){};
}

bool transfer_continue(struct transfer *transfer, u32 tid, struct user_regs_struct *registers)
{
    const struct shape *shape = shape_of(transfer->first);
    struct user_regs_struct next = transfer->first;
    u64 done = next.rax, *size = shape->flat == NONE ? argument(&next, shape->size) : &next.rdx;
    if (shape->flat == NONE) {
        *size -= done;
        if (shape->buffer != NONE)
            *argument(&next, shape->buffer) += done;
        if (shape->offset != NONE)
            *argument(&next, shape->offset) += done;
    } else {
        struct iovec rest = find_rest(tid, shape, next, done);
        next.r10 = next.rdx; /* the flags, if it has any */
        next.rsi = (u64)rest.iov_base;
        next.rdx = rest.iov_len;
        next.r8 = next.r9 = 0;
    }
    transfer->asked = *size = MIN(*size, TRANSFER_MAX - MIN(done, TRANSFER_MAX));
    next.rax = (u64)(shape->flat == NONE ? shape->number : shape->flat);
    next.rip -= SYSCALL_LENGTH;
    *registers = transfer->asked ? next : transfer->first;
    return transfer->asked;
}

bool transfer_begin(struct transfer *transfer, u32 tid, const struct user_regs_struct *registers)
{
    const struct shape *shape = shape_of(*registers);
    transfer->first = *registers;
    return shape && (s64)registers->rax > 0 &&
           transfer_continue(transfer, tid, &(struct user_regs_struct){}) &&
           is_medium(tid, (u32)registers->rdi, shape->medium);
}

bool transfer_add(struct transfer *transfer, const struct user_regs_struct *registers)
{
    transfer->first.rax += (u64)MAX((s64)registers->rax, 0);
    return registers->rax == transfer->asked;
}
