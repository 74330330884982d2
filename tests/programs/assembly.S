/* Routines whose CFI is absent, wrong or exotic. Each counts its argument down. */
#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define SPIN 1: dec %rdi; jnz 1b

    .text
BEGIN(bare_leaf)
    SPIN
    ret
END(bare_leaf)

BEGIN(bare_pushes)
    push %rbx
    push %rbp
    xor %ebp, %ebp
    sub $40, %rsp
    call bare_leaf
    add $40, %rsp
    pop %rbp
    pop %rbx
    ret
END(bare_pushes)

/* As video codecs do: the old stack pointer is kept on the realigned stack. */
BEGIN(bare_realigned)
    mov %rsp, %rax
    sub $128, %rsp
    and $-64, %rsp
    mov %rax, 8(%rsp)
    xor %eax, %eax
    SPIN
    mov 8(%rsp), %rsp
    ret
END(bare_realigned)

/* It never returns, so only its frame pointer tells of its caller. */
BEGIN(bare_frame_pointer)
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
    SPIN
    mov $231, %eax
    syscall
    hlt
END(bare_frame_pointer)

/* Nothing does, and rbp is still that of its caller. */
BEGIN(bare_hopeless)
    sub $24, %rsp
    SPIN
    mov $231, %eax
    syscall
    hlt
END(bare_hopeless)

/* The table points at a word that an earlier call left there, which leads to the true root. */
BEGIN(wrong_silent)
    .cfi_startproc
    sub $16, %rsp
    SPIN
    add $16, %rsp
    ret
    .cfi_endproc
END(wrong_silent)

BEGIN(decoy)
    .cfi_startproc
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    mov $1, %edi
    call bare_leaf
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(decoy)

/* The table points at the address of a function. */
BEGIN(wrong_offset)
    .cfi_startproc
    lea decoy(%rip), %rax
    push %rax
    .cfi_adjust_cfa_offset 8
    push %rax
    SPIN
    add $16, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(wrong_offset)

/* The table claims a frame pointer, which is the caller's. */
BEGIN(wrong_frame_pointer)
    .cfi_startproc
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    SPIN
    ret
    .cfi_endproc
END(wrong_frame_pointer)

/* The table does not say that rbp is saved. */
BEGIN(wrong_unsaved)
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    lea 64(%rbp), %rbp
    SPIN
    pop %rbp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(wrong_unsaved)

/* The CFA is on r12, which the callee saves and overwrites. */
BEGIN(exotic)
    .cfi_startproc
    push %r12
    .cfi_adjust_cfa_offset 8
    .cfi_offset %r12, -16
    mov %rsp, %r12
    .cfi_def_cfa_register %r12
    and $-64, %rsp
    call exotic_callee
    mov %r12, %rsp
    .cfi_def_cfa_register %rsp
    pop %r12
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
END(exotic)

BEGIN(exotic_callee)
    .cfi_startproc
    push %r12
    /* The CFA is rsp + 2 * 8, and r12 is at the CFA less 16. */
    .cfi_escape 0x0f, 6, 0x77, 0, 0x32, 0x38, 0x1e, 0x22
    .cfi_escape 0x10, 12, 2, 0x40, 0x1c
    xor %r12d, %r12d
    SPIN
    pop %r12
    .cfi_def_cfa %rsp, 8
    .cfi_restore %r12
    ret
    .cfi_endproc
END(exotic_callee)

    .section .note.GNU-stack, "", @progbits
