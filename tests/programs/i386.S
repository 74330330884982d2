/* A 32-bit program that counts down and exits. */
    .text
    .globl _start
    .type _start, @function
_start:
    mov $100000000, %ecx
1:  dec %ecx
    jnz 1b
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
    .size _start, . - _start

    .section .note.GNU-stack, "", @progbits
