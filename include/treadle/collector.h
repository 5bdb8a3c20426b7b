/** @file
 * For adapting a conservative garbage collector that stops threads with a signal. Programs want
 * treadle/gc.h instead, which is such an adapter.
 */
#ifndef TREADLE_COLLECTOR_H
#define TREADLE_COLLECTOR_H

#include <treadle/base.h>

/** What Treadle needs of a collector. */
typedef struct {
    void *(*allocate)(size_t size);    /**< Memory that is scanned but never collected, or NULL. */
    void (*free)(void *memory);        /**< Frees that. It takes NULL too, and keeps `errno`. */
    void *(*thread_begin)(void *base); /**< Registers the caller and its stack; returns a token. */
    void (*thread_end)(void);          /**< Unregisters it. */
    void (*collect)(void *unused); /**< Run as a goroutine, after a period with no collection. */
    int threads;                   /**< How many it has of its own, which wake nobody. */
    int stop_signal;               /**< Stops a thread. The runtime leaves it to the collector. */
    int restart_signal;            /**< Restarts a thread, likewise; or 0. */

    /** Treats a range as roots. */
    void (*scan_range)(void *from, void *to);
    /** Sets the high end of the stack that a stopped thread is on. With no token it is the
     * caller's, outside a collection. */
    void (*set_stack_base)(void *token, void *base);
    /** Treats each registered thread's registers and stack, up to that end, as roots. */
    void (*scan_threads)(void);
} treadle_collector;

/** Makes a collector the process's, for good. Never waits.
 * @param collector Copied.
 * @return 0, or `-EBUSY` if there is one, or the runtime runs, or a channel or such has been made.
 */
TREADLE_API int treadle_collector_attach(const treadle_collector *collector);

/** Sets the period of treadle_collector's `collect`. Never waits.
 * @param ns If it is not positive, there is none.
 */
TREADLE_API void treadle_collector_set_period(int64_t ns);

/** Begins a collection, just before its threads are stopped: no goroutine then switches. Never
 * waits. Until treadle_collector_resume(), the caller may make no call but the scan. */
TREADLE_API void treadle_collector_pause(void);

/** Notes where the calling thread is, first in the handler of the signal that stops it. Never
 * waits.
 * @return False if it is a plain thread on a signal stack, which must leave that before it stops.
 */
TREADLE_API bool treadle_collector_note_stop(void);

/** Notes that the calling thread runs again, last in that handler. Never waits. */
TREADLE_API void treadle_collector_note_restart(void);

/** Shows the collector all of Treadle's roots, while the threads are stopped. Never waits.
 * @return Their size in bytes.
 */
TREADLE_API size_t treadle_collector_scan(void);

/** Ends a collection, once the threads run again. Never waits. */
TREADLE_API void treadle_collector_resume(void);

#endif
