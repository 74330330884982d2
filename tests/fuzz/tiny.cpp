// A small program with one of each thing that wick looks for in code. It is damaged and never run.
#include <cstdio>
#include <cstdlib>

#include "../programs/program.h"

KEEP int with_a_jump_table(int kind, int n)
{
    switch (kind) {
    case 0:
        return n * 3;
    case 1:
        return n ^ 5;
    case 2:
        return puts("a tail call through a stub");
    case 3:
        return n >> 2;
    case 4:
        return n + 9;
    default:
        abort();
    }
}

KEEP int with_a_landing_pad(int n)
{
    try {
        return printf("%d", n);
    } catch (...) {
        return 0;
    }
}

KEEP int with_a_realigned_frame(int n, int (*call)(char *, char *))
{
    alignas(64) char aligned[64];
    return call(aligned, static_cast<char *>(__builtin_alloca(n))) + 1;
}

// None of these has a table or a size, and the last has no symbol.
asm(".section .init, \"ax\"; ret\n"
    ".text; .globl _start\n"
    "_start: xor %ebp, %ebp; call main; hlt\n"
    "bare: push %rbp; mov %rsp, %rbp; push %rbx; sub $24, %rsp\n"
    "1: call *%rdi; test %eax, %eax; jne 1b\n"
    "add $24, %rsp; pop %rbx; leave; ret\n"
    "push %r12; lea -16(%rsp), %rsp; call *%rsi; lea 16(%rsp), %rsp; pop %r12; jmp *%rax\n");

KEEP int with_an_early_return(int n)
{
    int first = getchar();
    if (__builtin_expect(first == n, 1))
        return first;
    for (int i = 0; i < n; i++)
        first += printf("%d %d", first, i) * getchar();
    return first;
}

int main(int argc, char **)
{
    return with_a_jump_table(argc, with_a_landing_pad(argc));
}
