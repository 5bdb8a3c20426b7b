/* All that depends on the processor: switching stacks, and waiting politely. */
#ifndef TREADLE_ARCH_ARCH_H
#define TREADLE_ARCH_ARCH_H

#include <stdint.h>
#include <ucontext.h>

enum {
    CACHE_LINE = 64,
    RED_ZONE = 128, /* bytes below the stack pointer that code may be using */
};

/* A context is the stack pointer of suspended code. Its callee-saved registers and floating-point
 * modes lie from that address upwards. */

/* Lays out a context that calls entry(value) below `top`, which is 16-byte aligned. */
void *treadle__context_make(void *top, void (*entry)(void *value));

/* Suspends the caller and resumes `to`, whose own switch returns `value`. The store to `*saved` is
 * a release, made after the last use of the caller's stack, so another thread may resume it. */
void *treadle__context_switch(void *_Atomic *saved, void *to, void *value);

/* Calls fn(arg). Meanwhile `*exposed` is the caller's context, to read but never to resume. */
void treadle__context_expose(void *_Atomic *exposed, void (*fn)(void *), void *arg);

/* Calls fn(arg) on the caller's stack, but to an unwinder the context seems to have called it. */
void treadle__context_impersonate(void *context, void (*fn)(void *), void *arg);

/* Sets the floating-point modes that a new context starts with. */
void treadle__context_reset_modes(void);

static inline void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` does nothing on most cores */
#else
#error "Treadle runs on x86-64 and AArch64"
#endif
}

/* Of the code that a signal interrupted, given the handler's third argument. */
static inline uintptr_t interrupted_stack_pointer(const ucontext_t *context) {
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    return (uintptr_t)context->uc_mcontext.sp;
#endif
}

#endif
