/* Shorthands that the whole runtime uses. */
#ifndef TREADLE_OS_BASE_H
#define TREADLE_OS_BASE_H

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <treadle/time.h>

#include "arch/arch.h"

#define NEVER INT64_MAX

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* Signal handlers read these, so using one must never allocate. glibc ensures that only for this
 * model. musl always does, and refuses this model in dlopen. */
#ifdef __GLIBC__
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local
#else
#define THREAD_LOCAL _Thread_local
#endif

#define NOINLINE __attribute__((noinline))

/* On the declaration of a shared variable: its users then address it without the GOT. */
#define INTERNAL extern __attribute__((visibility("hidden")))

#define container_of(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define count_of(array) (sizeof(array) / sizeof((array)[0]))

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

/* For a variable that others read, but only one thread at a time writes. */
#define add_unshared(object, amount) store_relaxed(object, load_relaxed(object) + (amount))

/* For inspection: reads a variable that is not atomic, and that its owner may be writing. */
#define peek(object) __atomic_load_n(object, __ATOMIC_RELAXED)

#define full_fence() atomic_thread_fence(memory_order_seq_cst)

/* The cheap side of a pair of fences. The other side is treadle__os_fence_all_threads(). */
#define compiler_fence() atomic_signal_fence(memory_order_seq_cst)

static inline int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

struct range {
    char *from, *to;
};

static inline bool range_has(struct range range, uintptr_t address) {
    return address >= (uintptr_t)range.from && address < (uintptr_t)range.to;
}

/* `alignment` is a power of two. */
static inline size_t round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

/* The smallest n for which 2^n >= size, where size > 1. */
static inline unsigned ceil_log2(size_t size) {
    return 64U - (unsigned)__builtin_clzll(size - 1);
}

#endif
