/* Contexts for the AArch64 procedure call standard. From the saved stack pointer upwards:
 *
 *   0 x29 and x30, 16 x19 to x28, 96 d8 to d15, 160 FPCR, 168 padding */
#ifdef __aarch64__

#define FRAME 176

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save first, second, offset
    stp \first, \second, [sp, #\offset]
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
.endm

.macro restore first, second, offset
    ldp \first, \second, [sp, #\offset]
    .cfi_restore \first
    .cfi_restore \second
.endm

.macro describe first, second, offset
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
.endm

.macro each_pair action
    \action x29, x30, 0
    \action x19, x20, 16
    \action x21, x22, 32
    \action x23, x24, 48
    \action x25, x26, 64
    \action x27, x28, 80
    \action d8, d9, 96
    \action d10, d11, 112
    \action d12, d13, 128
    \action d14, d15, 144
.endm

    .text
function treadle__context_switch
    sub sp, sp, #FRAME
    .cfi_adjust_cfa_offset FRAME
    each_pair save
    mrs x9, fpcr
    str x9, [sp, #160]

    /* Both frames have one shape, so the unwind rules hold across the move. */
    mov x10, sp
    mov sp, x1
    stlr x10, [x0]

    ldr x10, [sp, #160]
    cmp x9, x10
    b.eq 1f /* writing FPCR drains the pipeline */
    msr fpcr, x10
1:  each_pair restore
    add sp, sp, #FRAME
    .cfi_adjust_cfa_offset -FRAME
    mov x0, x2
    ret
end treadle__context_switch

function treadle__context_expose
    sub sp, sp, #FRAME
    .cfi_adjust_cfa_offset FRAME
    each_pair save
    mov x19, x0
    mov x10, sp
    stlr x10, [x19]
    mov x0, x2
    blr x1
    stlr xzr, [x19]
    each_pair restore
    add sp, sp, #FRAME
    .cfi_adjust_cfa_offset -FRAME
    ret
end treadle__context_expose

function treadle__context_impersonate
    sub sp, sp, #16
    .cfi_adjust_cfa_offset 16
    save x19, x30, 0
    mov x19, x0
    .cfi_remember_state
    .cfi_def_cfa x19, FRAME
    each_pair describe
    mov x0, x2
    blr x1
    nop /* the rules must still hold at the return address */
    .cfi_restore_state
    restore x19, x30, 0
    add sp, sp, #16
    .cfi_adjust_cfa_offset -16
    ret
end treadle__context_impersonate

function treadle__context_make
    sub x0, x0, #FRAME
    adr x9, 2f
    stp xzr, x9, [x0]
    str x1, [x0, #16]
    str xzr, [x0, #160]
    ret
end treadle__context_make

/* The outermost frame of every goroutine. */
function treadle__context_root
    .cfi_undefined x30
    nop /* unwinders look up the instruction before a return address */
2:  blr x19
    brk #0
end treadle__context_root

function treadle__context_reset_modes
    mrs x9, fpcr
    cbz x9, 3f
    msr fpcr, xzr
3:  ret
end treadle__context_reset_modes

#endif
    .section .note.GNU-stack, "", %progbits
