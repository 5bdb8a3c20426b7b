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

/** A lock for many readers or one writer. The writer that is first in line keeps new readers out,
 * and they get in before the next writer does. */
typedef struct {
    uint64_t private_[6]; /**< Private. */
} treadle_rwlock;

/** Locks for writing, waiting for it. It cannot be cancelled, and is not recursive.
 * @param lock The lock.
 */
TREADLE_API void treadle_rwlock_lock(treadle_rwlock *lock);

/** Locks for writing if nobody holds the lock. Never waits.
 * @param lock The lock.
 * @return Whether the caller now holds it.
 */
TREADLE_API bool treadle_rwlock_trylock(treadle_rwlock *lock);

/** Ends a write lock, whoever took it. Never waits. Aborts if there is none.
 * @param lock The lock.
 */
TREADLE_API void treadle_rwlock_unlock(treadle_rwlock *lock);

/** Locks for reading, waiting for it. It cannot be cancelled.
 *
 * A reader must not lock again: a writer that came between would wait for it, and it for the
 * writer.
 * @param lock The lock.
 */
TREADLE_API void treadle_rwlock_read_lock(treadle_rwlock *lock);

/** Locks for reading if no writer holds the lock or is keeping readers out. Never waits.
 * @param lock The lock.
 * @return Whether the caller now holds it.
 */
TREADLE_API bool treadle_rwlock_read_trylock(treadle_rwlock *lock);

/** Ends one read lock, whoever took it. Never waits. Aborts if there is none.
 * @param lock The lock.
 */
TREADLE_API void treadle_rwlock_read_unlock(treadle_rwlock *lock);

/** A condition variable. Waiters wake in the order in which they came, and never for no reason. */
typedef struct {
    uint64_t private_[2]; /**< Private. */
} treadle_cond;

/** Unlocks a mutex and waits for a signal, as one step. It always returns with the mutex locked.
 *
 * A wait that fails has used up no signal. With `TREADLE_NOW` the mutex is never unlocked.
 * @param cond The condition variable.
 * @param mutex The mutex. Aborts if it is not locked.
 * @param deadline When to give up.
 * @return 0, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_cond_wait(treadle_cond *cond, treadle_mutex *mutex,
                                  treadle_deadline deadline);

/** Wakes the oldest waiter, if there is one. Never waits. The mutex need not be held.
 * @param cond The condition variable.
 */
TREADLE_API void treadle_cond_signal(treadle_cond *cond);

/** Wakes all waiters. Never waits. The mutex need not be held.
 * @param cond The condition variable.
 */
TREADLE_API void treadle_cond_broadcast(treadle_cond *cond);

/** Something to be done once. */
typedef struct {
    uint64_t private_[2]; /**< Private. */
} treadle_once;

/** Calls a function unless this has been done with `once` before, and waits until it has returned.
 *
 * It cannot be cancelled. Aborts if `fn` itself calls it with the same `once`.
 * @param once What remembers the call.
 * @param fn The function. It must return: neither throw nor `longjmp` out of it.
 * @param arg Passed to `fn`.
 */
TREADLE_API void treadle_once_do(treadle_once *once, void (*fn)(void *), void *arg);

/** @cond */
/* All calls but the first few cost one load. */
#define TREADLE_ONCE_DONE_ 1
static inline void treadle_once_do_inline_(treadle_once *once, void (*fn)(void *), void *arg) {
    if (__builtin_expect(__atomic_load_n(once->private_, __ATOMIC_ACQUIRE) != TREADLE_ONCE_DONE_,
                         0)) {
        treadle_once_do(once, fn, arg);
    }
}
#define treadle_once_do(...) treadle_once_do_inline_(__VA_ARGS__)
/** @endcond */

/** A weighted semaphore: a count of permits. Zeroed, it has none, so begin by releasing some. */
typedef struct {
    uint64_t private_[3]; /**< Private. */
} treadle_semaphore;

/** Takes permits, all or none, waiting for them.
 *
 * Callers are served in order, so small requests cannot starve a large one.
 * @param semaphore The semaphore.
 * @param n How many. Aborts if it is negative.
 * @param deadline When to give up.
 * @return 0, `-ETIMEDOUT` or `-ECANCELED`.
 */
TREADLE_API int treadle_semaphore_acquire(treadle_semaphore *semaphore, int64_t n,
                                          treadle_deadline deadline);

/** Adds permits. Never waits. It happens before the acquire that gets them returns.
 * @param semaphore The semaphore.
 * @param n How many. Aborts if it is negative, or the count would reach 2^62.
 */
TREADLE_API void treadle_semaphore_release(treadle_semaphore *semaphore, int64_t n);

#endif
