/** @file
 * Starting goroutines, and ending the runtime.
 */
#ifndef TREADLE_GOROUTINE_H
#define TREADLE_GOROUTINE_H

#include <treadle/time.h>

/** How to start a goroutine. A zeroed field takes its default. */
typedef struct {
    const char *name;  /**< For dumps and traces. Copied, and cut to 63 bytes. */
    size_t stack_size; /**< Usable bytes, rounded up to a power of two from 16 KiB to 1 GiB.
                            The default is 256 KiB. */
    size_t arg_size;   /**< If not 0, that many bytes are copied from `arg`, and the function gets
                            the copy, which is aligned for any type and lasts until it returns. */
} treadle_attr;

/** Runs a function as a goroutine, and waits for it. A goroutine just calls the function.
 * @param fn The function.
 * @param arg Passed to `fn`.
 * @return The result of `fn`, or an error of treadle_go() if it could not be started.
 */
TREADLE_API int treadle_run(int (*fn)(void *), void *arg);

/** Starts a goroutine, in no group. Never waits. What it accepts will run.
 * @param fn The function. The goroutine ends when it returns.
 * @param arg Passed to `fn`. The caller keeps what it points to alive.
 * @return 0; `-ENOMEM` if no stack can be reserved; or why the runtime could not start, such as
 * `-EAGAIN` for want of threads, or `-ESHUTDOWN` in a destructor that a shutdown runs.
 */
TREADLE_API int treadle_go(void (*fn)(void *), void *arg);

/** Starts a goroutine with a name, a stack size or its own copy of the argument. Never waits.
 * @param attr The attributes, or NULL for the defaults. Not used after the call.
 * @param fn The function.
 * @param arg Passed to `fn`, or copied if `attr->arg_size` is set.
 * @return As treadle_go(). A size that is too large gives `-ENOMEM`.
 */
TREADLE_API int treadle_go_with(const treadle_attr *attr, void (*fn)(void *), void *arg);

/** Lets other goroutines run. It counts as a call that can wait. */
TREADLE_API void treadle_yield(void);

/** Identifies the calling goroutine. Never waits.
 * @return A number that no other goroutine has, or 0 on a plain thread.
 */
TREADLE_API uint64_t treadle_id(void);

/** Waits for all goroutines, then ends the runtime's threads and frees all that it holds.
 *
 * Calling it is optional. The next use starts the runtime afresh. Channels and locks stay valid;
 * pending timers are stopped. It also waits for plain threads that are waiting for a handle.
 *
 * Its threads then run the destructors of their thread-locals, with no deadline. Those can start no
 * goroutine or timer, nor wait for a handle. Another thread's call that needs the runtime blocks
 * until they finish, so they must not wait for such a thread, or for a lock that it holds.
 * @param deadline When to give up.
 * @return 0; `-ETIMEDOUT`, after listing the goroutines that remain on standard error, and the
 * runtime carries on; or `-EDEADLK` if called by a goroutine.
 */
TREADLE_API int treadle_shutdown(treadle_deadline deadline);

#endif
