/** @file
 * Locks and their kin. Each is a plain struct, ready when zeroed, with nothing to destroy. None may
 * be copied or moved while it is in use.
 */
#ifndef TREADLE_SYNC_H
#define TREADLE_SYNC_H

#include <treadle/time.h>

/** A lock that may be held across waits. An unlock happens before the next lock returns. */
typedef struct {
    uint64_t private_[2]; /**< Private. */
} treadle_mutex;

/** Locks a mutex, waiting for it. It cannot be cancelled, and is not recursive.
 *
 * Newcomers may overtake those who wait, until one has waited for a millisecond.
 * @param mutex The mutex.
 */
TREADLE_API void treadle_mutex_lock(treadle_mutex *mutex);

/** Locks a mutex if it is free. Never waits.
 * @param mutex The mutex.
 * @return Whether the caller now holds it.
 */
TREADLE_API bool treadle_mutex_trylock(treadle_mutex *mutex);

/** Unlocks a mutex, whoever locked it. Never waits. Aborts if it is not locked.
 * @param mutex The mutex.
 */
TREADLE_API void treadle_mutex_unlock(treadle_mutex *mutex);

/** A count of unfinished jobs. Each decrement happens before the waits that it helps to end. */
typedef struct {
    uint64_t private_[2]; /**< Private. */
} treadle_waitgroup;

/** Changes the count, and wakes all waiters if it becomes zero. Never waits.
 * @param group The wait group.
 * @param n What to add. Aborts if the count would be negative, or reach 2^61.
 */
TREADLE_API void treadle_waitgroup_add(treadle_waitgroup *group, int64_t n);

/** Takes one from the count, as treadle_waitgroup_add() does. Never waits.
 * @param group The wait group.
 */
TREADLE_API void treadle_waitgroup_done(treadle_waitgroup *group);

/** Waits until the count is zero.
 * @param group The wait group.
 * @param deadline When to give up.
 * @return 0, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_waitgroup_wait(treadle_waitgroup *group, treadle_deadline deadline);

#endif
