/** @file
 * What every Treadle header needs: linkage, and an `errno` that follows the goroutine.
 *
 * Conventions of the whole API:
 * - A call returns 0, a count or an index, or a negated errno value. It leaves `errno` unchanged.
 * - Every call works from a goroutine and from a plain thread, which then blocks in the kernel.
 *   The runtime starts on first use. No call may be made from a signal handler.
 * - A goroutine changes thread only inside a call that can wait; a `TREADLE_NOW` call cannot.
 * - A call with a deadline returns `-ETIMEDOUT` when that passes and `-ECANCELED` when the caller's
 *   group is cancelled. It has then done nothing, unless it reports a count of bytes. A deadline
 *   already past still tries once.
 * - Cancellation is sticky, and wins even if the call could proceed. `TREADLE_NOW` calls ignore it.
 * - Once a wait has succeeded, the call that ended it touches the object no more: the waiter may
 *   free it, if no other call on it can still begin. A select uses its channels until it returns.
 * - A pointer may be NULL only where that is said, and an object may not be used once it is freed.
 *   Neither is checked. Other misuse aborts with a message and a backtrace.
 */
#ifndef TREADLE_BASE_H
#define TREADLE_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond */
#ifdef __cplusplus
#define TREADLE_LINKAGE extern "C"
#else
#define TREADLE_LINKAGE extern
#endif

/* Never inlined, even by LTO: the caller would keep a thread-local's address across a switch. */
#define TREADLE_API TREADLE_LINKAGE __attribute__((visibility("default"), noinline))
/** @endcond */

/** Finds the calling thread's `errno`. Never waits.
 *
 * libc declares its own locator `const`, so a compiler keeps the result across a call that moved
 * the goroutine to another thread. This header defines `errno` through this function instead.
 * @return The address, good until the next call that can wait.
 */
TREADLE_API int *treadle_errno_location(void);

/** @cond */
#undef errno
#define errno (*treadle_errno_location())
/** @endcond */

#endif
