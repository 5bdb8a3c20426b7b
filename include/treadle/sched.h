/** @file
 * Control of the scheduler. A P is the right to run a goroutine; an M is a thread that runs one.
 */
#ifndef TREADLE_SCHED_H
#define TREADLE_SCHED_H

#include <treadle/base.h>

#define TREADLE_MAX_PROCS 1024 /**< The most Ps that there can be. */

/** Counts the Ps. Never waits, but starts the runtime.
 * @return How many goroutines may run at once.
 */
TREADLE_API int treadle_procs(void);

/** Sets the number of Ps, which then no longer follows the CPU affinity and quota.
 *
 * It can wait: surplus Ps have gone by the time it returns.
 * @param n From 1 to `TREADLE_MAX_PROCS`.
 * @return The previous count, `-EINVAL` if `n` is out of range, or an error of treadle_go().
 */
TREADLE_API int treadle_set_procs(int n);

/** Wires the calling goroutine to its thread. Never waits.
 *
 * It then runs on no other thread, and the thread runs no other goroutine. Calls nest. If the
 * goroutine ends while locked, so does the thread. On a plain thread this does nothing.
 */
TREADLE_API void treadle_lock_thread(void);

/** Undoes one treadle_lock_thread(). Never waits. A surplus call does nothing. */
TREADLE_API void treadle_unlock_thread(void);

/** Announces a call that may block: the P is taken only if it does. Never waits.
 *
 * Announcing is optional, and only makes the handoff quicker. The goroutine keeps its thread from
 * here until treadle_syscall_exit() has returned. Another Treadle call ends the announcement.
 */
TREADLE_API void treadle_syscall_enter(void);

/** Announces a call that will block, and hands the P off at once. Never waits. */
TREADLE_API void treadle_blocking_enter(void);

/** Ends either announcement. The goroutine waits for a P, but keeps its thread and `errno`. */
TREADLE_API void treadle_syscall_exit(void);

/** Runs a function while no goroutine does. It can wait.
 *
 * Goroutines are halted wherever they are, even inside malloc, so `fn` may do only what a signal
 * handler may. They are halted by a signal, so a blocking call that one is making may see `EINTR`.
 * Plain threads carry on. It waits for a goroutine that cannot take `SIGURG`, and names it in a
 * warning after three seconds.
 * @param fn The function, run on the caller's stack.
 * @param arg Passed to `fn`.
 * @return 0, or an error of treadle_go() if the runtime could not start.
 */
TREADLE_API int treadle_stop_the_world(void (*fn)(void *), void *arg);

#endif
