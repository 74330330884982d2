/* Usage: sandbox CALLS COMMAND...  Refuses the system calls named in CALLS, as Docker does. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void refuse(unsigned number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) != 0)
        _exit(99);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 99;
    if (strstr(argv[1], "perf"))
        refuse(SYS_perf_event_open);
    if (strstr(argv[1], "bpf"))
        refuse(SYS_bpf);
    if (strstr(argv[1], "ptrace"))
        refuse(SYS_ptrace);
    execvp(argv[2], argv + 2);
    return 99;
}
