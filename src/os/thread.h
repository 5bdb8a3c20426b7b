/* Kernel threads: making them, looking at them, and making them wait. */
#ifndef TREADLE_OS_THREAD_H
#define TREADLE_OS_THREAD_H

#include <pthread.h>
#include <sys/types.h>

#include "os/base.h"

/* The thread starts with all signals blocked but the reserved ones. libc puts its thread-locals at
 * the top of `stack`. This can wait for malloc's locks. */
int treadle__os_thread_start(pthread_t *thread, void *stack, size_t stack_size, void *(*fn)(void *),
                             void *arg);
void treadle__os_thread_join(pthread_t thread);
bool treadle__os_thread_try_to_join(pthread_t thread);

/* An upper bound on what thread-locals take from the top of a thread's stack. */
size_t treadle__os_thread_locals_size(void);

pid_t treadle__os_thread_id(void);
pid_t treadle__os_process_id(void); /* which is also its main thread's */
void treadle__os_yield(void);

/* Names the caller, and makes its timed waits end within a microsecond of their time. */
void treadle__os_thread_prepare(const char *name);

/* With a short kernel slice, a thread that wakes displaces one with the ordinary slice at once
 * (Linux 6.12). Children do not inherit it. */
void treadle__os_set_short_slice(pid_t thread, bool on);

enum thread_state { THREAD_UNKNOWN, THREAD_RUNNABLE, THREAD_BLOCKED };
enum thread_state treadle__os_thread_state(pid_t thread);

/* Unknown without /proc, and to a process that is not dumpable, as after setuid(). */
enum awaited { AWAITS_UNKNOWN, AWAITS_LOCK, AWAITS_NO_LOCK };
enum awaited treadle__os_thread_awaits(pid_t thread);

/* Where a thread entered the kernel. False unless it is blocked there. */
bool treadle__os_thread_blocked_at(pid_t thread, uintptr_t *stack_pointer, uintptr_t *pc);

int treadle__os_count_threads(void); /* of the process; negative without /proc */

/* Sleeps while *word == expected, at most until a time on the kernel's clock. May return early. */
void treadle__os_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until);
void treadle__os_futex_wake(_Atomic uint32_t *word, int count);

/* Best called before there are threads: afterwards it takes milliseconds. */
bool treadle__os_enable_fence_all_threads(void);

/* A full fence here and, if that was enabled, in every running thread of the process. */
void treadle__os_fence_all_threads(void);

void treadle__os_on_fork_in_child(void (*handler)(void));

#endif
