/** @file
 * Testing a function under many orders of events, each of which a seed replays.
 */
#ifndef TREADLE_EXPLORE_H
#define TREADLE_EXPLORE_H

#include <treadle/time.h>

/** Which seeds to try. A zeroed field takes its default. */
typedef struct {
    int64_t first_seed; /**< The default is 1. */
    int64_t seeds;      /**< How many, counting up. The default is 1,000. */
    int64_t time_limit; /**< For each run, in real nanoseconds. The default is 10 s. */
} treadle_explore_attr;

/** Runs a function as a goroutine under each of many seeds, and reports the first that fails.
 *
 * Each run is a child process with the effect of `TREADLE_DEBUG=seed=N`, so it starts from the
 * caller's memory and changes none of it. It fails if `fn` does not return 0, or if it crashes,
 * exits with an error, deadlocks, passes the time limit, or leaves a goroutine that has not ended
 * a simulated hour later. The seed and the cause then go to standard error. Its clock is simulated
 * and starts far ahead, so `fn` must make its own deadlines.
 *
 * If `TREADLE_DEBUG` has a seed, only that one is run: in this process, with no time limit, which
 * suits a debugger. Either way the call waits, and the runtime must not be running.
 * @param attr The attributes, or NULL for the defaults.
 * @param fn The function.
 * @param arg Passed to `fn`.
 * @return 0 if every run passed, or else the seed that failed, but 1 for seed 0; `-EBUSY` if the
 * runtime is running; `-EINVAL` if an attribute is negative or the seeds overflow; or an error of
 * `fork`.
 */
TREADLE_API int64_t treadle_explore(const treadle_explore_attr *attr, int (*fn)(void *), void *arg);

#endif
