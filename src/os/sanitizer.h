/* The seam for AddressSanitizer, ThreadSanitizer and Valgrind. In other builds it costs nothing.
 *
 * Under ThreadSanitizer the core is not instrumented, and what it does through libc is ignored. So
 * the scheduler orders nothing, and the only edges are those that the API promises. Each is a
 * race_release() and a race_acquire() of one address. */
#ifndef TREADLE_OS_SANITIZER_H
#define TREADLE_OS_SANITIZER_H

#include "os/base.h"

/* The build defines UNDER_ASAN and UNDER_TSAN, as 0 or 1. */
#define SANITIZED (UNDER_ASAN || UNDER_TSAN)

/* Not every toolchain has their headers, and no call is left unless the sanitizer is on. */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_bottom, size_t *old_size);
void __asan_unpoison_memory_region(const volatile void *start, size_t size);
void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **from, void **to);
void __lsan_ignore_object(const void *object);
void __lsan_register_root_region(const void *start, size_t size);
void __tsan_acquire(void *address);
void __tsan_release(void *address);
void __tsan_mutex_destroy(void *address, unsigned flags);
void *__tsan_get_current_fiber(void);
void *__tsan_create_fiber(unsigned flags);
void __tsan_destroy_fiber(void *fiber);
void __tsan_switch_to_fiber(void *fiber, unsigned flags);
void __tsan_set_fiber_name(void *fiber, const char *name);
void AnnotateIgnoreWritesBegin(const char *file, int line); /* reads too */
void AnnotateIgnoreWritesEnd(const char *file, int line);
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateBenignRaceSized(const char *file, int line, const volatile void *start, size_t size,
                             const char *what);

ALWAYS_INLINE void race_release(const void *address) {
    if (UNDER_TSAN) {
        __tsan_release((void *)address);
    }
}

ALWAYS_INLINE void race_acquire(const void *address) {
    if (UNDER_TSAN) {
        __tsan_acquire((void *)address);
    }
}

/* Before the address comes to stand for something else. */
ALWAYS_INLINE void race_forget(const void *address) {
    if (UNDER_TSAN) {
        __tsan_mutex_destroy((void *)address, 0);
    }
}

/* They nest, and must be undone before the thread or goroutine ends. */
ALWAYS_INLINE void race_ignore_accesses(bool on) {
    if (UNDER_TSAN) {
        (on ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
    }
}

static inline void race_heed_accesses_(const char *unused) {
    (void)unused;
    race_ignore_accesses(false);
}

/* Until the end of the block. */
#if UNDER_TSAN
#define RACE_IGNORE_ACCESSES                                                  \
    __attribute__((cleanup(race_heed_accesses_), unused)) char race_ignored = \
        (race_ignore_accesses(true), 0)
#else
#define RACE_IGNORE_ACCESSES (void)0
#endif

/* For a thread of the runtime, which must carry no edge from one goroutine to another. */
ALWAYS_INLINE void race_ignore_thread(bool on) {
    race_ignore_accesses(on);
    if (UNDER_TSAN) {
        (on ? AnnotateIgnoreSyncBegin : AnnotateIgnoreSyncEnd)(__FILE__, __LINE__);
    }
}

/* Closes through libc, or ThreadSanitizer would take the next use of the number for a race. */
long treadle__race_close(int fd);

/* Stands for a function and its argument, where no object lasts from the release to the acquire. */
const void *treadle__race_address_of(void (*fn)(void), const void *arg);

/* Valgrind must know each stack, or it takes a switch for a huge frame. */
bool treadle__is_under_valgrind(void);
unsigned treadle__valgrind_add_stack(void *bottom, void *top);
void treadle__valgrind_remove_stack(unsigned id);

#endif
