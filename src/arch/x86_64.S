/* Contexts for the System V x86-64 ABI. From the saved stack pointer upwards:
 *
 *   0 MXCSR, 4 x87 control word, 8 r15, 16 r14, 24 r13, 32 r12, 40 rbx, 48 rbp, 56 return address
 *
 * The file carries no CET property note, so nothing linked with it claims shadow-stack support. */
#ifdef __x86_64__

#define FUNCTION(name) .globl name; .hidden name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define SAVE(reg) pushq %reg; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %reg, 0
#define RESTORE(reg) popq %reg; .cfi_adjust_cfa_offset -8; .cfi_restore %reg
#define PUSH_CONTEXT \
    SAVE(rbp); SAVE(rbx); SAVE(r12); SAVE(r13); SAVE(r14); SAVE(r15); \
    subq $8, %rsp; .cfi_adjust_cfa_offset 8

    .section .rodata
    .p2align 3
default_modes:
    .long 0x1f80
    .long 0x037f

    .text
FUNCTION(treadle__context_switch)
    PUSH_CONTEXT
    stmxcsr (%rsp)
    fnstcw 4(%rsp)

    /* Both frames have one shape, so the unwind rules hold across the move. */
    movq %rsp, %rcx
    movq %rsi, %rsp
    movq %rcx, (%rdi)

    ldmxcsr (%rsp)
    movzwl 4(%rsp), %eax
    notl %eax
    testb $0x3f, %al
    jnz 2f
    .cfi_remember_state
1:  fldcw 4(%rsp)
    addq $8, %rsp
    .cfi_adjust_cfa_offset -8
    RESTORE(r15)
    RESTORE(r14)
    RESTORE(r13)
    RESTORE(r12)
    RESTORE(rbx)
    RESTORE(rbp)
    movq %rdx, %rax
    ret
    .cfi_restore_state
2:  fnclex /* it has x87 traps on, which would fire for the flags that others have raised */
    jmp 1b
END(treadle__context_switch)

FUNCTION(treadle__context_expose)
    PUSH_CONTEXT
    movq %rsp, (%rdi)
    movq %rdi, (%rsp)
    movq %rdx, %rdi
    call *%rsi
    movq (%rsp), %rdi
    movq $0, (%rdi)
    addq $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
END(treadle__context_expose)

FUNCTION(treadle__context_impersonate)
    SAVE(rbx)
    movq %rdi, %rbx
    .cfi_remember_state
    .cfi_def_cfa %rbx, 64
    .cfi_offset %r15, -56
    .cfi_offset %r14, -48
    .cfi_offset %r13, -40
    .cfi_offset %r12, -32
    .cfi_offset %rbx, -24
    .cfi_offset %rbp, -16
    movq %rdx, %rdi
    call *%rsi
    nop /* the rules must still hold at the return address */
    .cfi_restore_state
    RESTORE(rbx)
    ret
END(treadle__context_impersonate)

FUNCTION(treadle__context_make)
    leaq -64(%rdi), %rax
    movq default_modes(%rip), %rcx
    movq %rcx, (%rax)
    movq %rsi, 40(%rax)
    movq $0, 48(%rax)
    leaq 1f(%rip), %rcx
    movq %rcx, 56(%rax)
    ret
END(treadle__context_make)

/* The outermost frame of every goroutine. */
FUNCTION(treadle__context_root)
    .cfi_undefined %rip
    nop /* unwinders look up the byte before a return address */
1:  movq %rax, %rdi
    call *%rbx
    ud2
END(treadle__context_root)

FUNCTION(treadle__context_reset_modes)
    ldmxcsr default_modes(%rip)
    fldcw default_modes+4(%rip)
    ret
END(treadle__context_reset_modes)

#endif
    .section .note.GNU-stack, "", %progbits
