/** @file
 * Garbage collection, by the Boehm collector. Link with `treadle-gc`.
 *
 * This header includes the collector's own, set up for threads. Include it before that one.
 */
#ifndef TREADLE_GC_H
#define TREADLE_GC_H

#include <treadle/base.h>

/** @cond */
#ifndef GC_THREADS
#define GC_THREADS
#endif
/** @endcond */

#include <gc/gc.h>

/** Starts the collector, so that `GC_MALLOC` works from every goroutine. Never waits.
 *
 * Call it from the main thread, before any other Treadle call. A second call does nothing.
 * @return 0; `-EBUSY` if Treadle has been used already; or `-ENOTSUP` if the collector is in its
 * incremental mode. Either error also prints its cause.
 */
TREADLE_API int treadle_gc_init(void);

/** Sets how long the program may go with no collection before one is started. Never waits.
 * @param ns The period, which is two minutes at first. If it is not positive, none is started.
 */
TREADLE_API void treadle_gc_set_period(int64_t ns);

/** Is `GC_call_with_gc_active` for a goroutine too, and takes its name. It waits if `fn` does.
 *
 * Meanwhile the goroutine is locked to its thread, and that has no signal stack.
 * @param fn The function, which may use the collector even inside `GC_do_blocking`.
 * @param arg Passed to `fn`.
 * @return What `fn` returned.
 */
TREADLE_API void *treadle_gc_call_with_gc_active(GC_fn_type fn, void *arg);

/** @cond */
#define GC_call_with_gc_active(fn, arg) treadle_gc_call_with_gc_active(fn, arg)
/** @endcond */

#endif
