/** @file
 * Looking inside: dumps, statistics and a timeline.
 */
#ifndef TREADLE_INSPECT_H
#define TREADLE_INSPECT_H

#include <stdio.h>
#include <treadle/base.h>

/** Writes each goroutine's id, name, state, wait, backtrace and place of starting. Never waits.
 *
 * Goroutines whose stacks are the same share an entry. The others pause while the stacks are read,
 * and none sees `EINTR`. It does not start the runtime.
 * @param stream Where to write. It is flushed.
 * @return 0, `-EINVAL` if `stream` is NULL, `-ENOMEM`, or the error of a failed write.
 */
TREADLE_API int treadle_dump(FILE *stream);

#define TREADLE_WAIT_BUCKETS 32 /**< The length of the histogram `run_waits`. */

/** The state of the scheduler, and counts since the runtime started. Goroutines go on while it is
 * read, so under load its fields are not all of one moment. */
typedef struct {
    size_t goroutines; /**< The sum of the next five. */
    size_t running;    /**< Goroutines that hold a P, and have announced no call. */
    size_t runnable;   /**< Goroutines that wait for a P. */
    size_t waiting;    /**< Goroutines in a Treadle call that waits. */
    size_t blocked;    /**< Goroutines in an announced call, or one that has cost them their P. */
    size_t preempted;  /**< Goroutines that wait for a P on their thread, out of their slice. */

    size_t procs;            /**< Ps. */
    size_t idle_procs;       /**< Ps with nothing to run. */
    size_t threads;          /**< Threads of the runtime. */
    size_t idle_threads;     /**< Threads asleep without a goroutine. */
    size_t spinning_threads; /**< Threads that look for work to steal. */

    size_t global_queue;        /**< Goroutines in the queues that all Ps share. */
    size_t local_queues;        /**< Goroutines in the Ps' own queues. */
    size_t longest_local_queue; /**< The most of those on one P. */

    size_t stack_bytes_reserved; /**< Address space for goroutines' stacks and guards. */
    size_t stack_bytes_resident; /**< How much of that is in memory, free stacks included. */

    uint64_t started;        /**< Goroutines. */
    uint64_t steals;         /**< Times that a P took goroutines from another. */
    uint64_t handoffs;       /**< Times that a blocking call cost a goroutine its P. */
    uint64_t preemptions;    /**< Times that a goroutine was made to give way. */
    uint64_t collections;    /**< By a garbage collector. */
    uint64_t collection_ns;  /**< The time for which those paused the goroutines. */
    uint64_t dropped_events; /**< Left out of the current or last trace. */

    /** A sample of the waits from being woken or started to running. Bucket `i` counts those from
     * 2 to the power `i` nanoseconds up to twice that. The last has no upper bound. */
    uint64_t run_waits[TREADLE_WAIT_BUCKETS];
} treadle_stats;

/** Reads the statistics. Never waits. It takes time in proportion to the number of goroutines.
 * @param out Receives them. They are all zero if the runtime is not running.
 * @return 0 or `-ENOMEM`.
 */
TREADLE_API int treadle_get_stats(treadle_stats *out);

/** Starts to write a timeline as Chrome trace JSON, which Perfetto opens. Never waits.
 *
 * The first call takes a while to read the program's symbols. Another goroutine that is running
 * already shows only from its next turn.
 * The file is complete after treadle_trace_stop(), a shutdown, or a normal exit.
 * @param path The file, which is replaced. Not used after the call.
 * @return 0; `-EBUSY` if there is a trace already, or another process is tracing to that file; an
 * error of `open`; or an error of treadle_go().
 */
TREADLE_API int treadle_trace_start(const char *path);

/** Completes the timeline, however it was started. Never waits, but blocks on the file.
 * @return 0, `-ENOENT` if there is no trace, or the error of a failed write.
 */
TREADLE_API int treadle_trace_stop(void);

#endif
