/* Functions whose instructions and returns are hard to find. Each takes a number and gives one. */
#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text
BEGIN(padded)
    ret
    .fill 15, 1, 0xcc
END(padded)

BEGIN(zero_padded)
    ret
    .fill 15, 1, 0
END(zero_padded)

BEGIN(nop_padded)
    ret
    .nops 15
END(nop_padded)

/* Its data would pass for returns. It gives the byte at the index, so a probe there would show. */
BEGIN(has_data)
    lea 1f(%rip), %rax
    movzbl (%rax,%rdi), %eax
    ret
1:  .byte 0xc3, 0x55, 0xc3, 0x90
END(has_data)

BEGIN(leaf)
    lea 1(%rdi), %rax
    ret
END(leaf)

BEGIN(direct_tail)
    inc %rdi
    jmp leaf
END(direct_tail)

BEGIN(conditional_tail)
    test $1, %dil
    jnz leaf
    xor %eax, %eax
    ret
END(conditional_tail)

/* One jump stays inside for an even number, and is a tail call for an odd one. */
BEGIN(indirect_tail)
    lea 1f(%rip), %rax
    lea leaf(%rip), %rcx
    test $1, %dil
    cmovnz %rcx, %rax
    jmp *%rax
1:  xor %eax, %eax
    ret
END(indirect_tail)

BEGIN(loops_to_start)
    dec %rdi
    jns loops_to_start
    xor %eax, %eax
    ret
END(loops_to_start)

BEGIN(inline_table)
    lea 3f(%rip), %rcx
    and $1, %edi
    movslq (%rcx,%rdi,4), %rax
    add %rcx, %rax
    jmp *%rax
3:  .long 1f - 3b, 2f - 3b
1:  mov $10, %eax
    ret
2:  mov $20, %eax
    ret
END(inline_table)

BEGIN(locked)
    mov %rdi, -8(%rsp)
    lock incq -8(%rsp)
    mov -8(%rsp), %rax
    ret
END(locked)

BEGIN(marked)
    endbr64
    push %rbx
    mov %rdi, %rax
    pop %rbx
    ret
END(marked)

    .section .note.GNU-stack, "", @progbits
