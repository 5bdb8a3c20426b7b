/** @file
 * Goroutine-locals: like thread-locals, but they follow the goroutine from thread to thread.
 *
 * A new goroutine inherits none. A plain thread has its own, which are destroyed when it exits.
 */
#ifndef TREADLE_LOCAL_H
#define TREADLE_LOCAL_H

#include <treadle/base.h>

/** The key of a goroutine-local. It is known by its address, and must outlive its values.
 *
 * When a goroutine's function returns, each of its values that is not NULL is destroyed, newest key
 * first. Destructors run in that goroutine, shielded from cancellation. They may wait and set
 * locals, and all finish before a join of its group returns.
 */
typedef struct {
    void (*destroy)(void *value); /**< The destructor, or NULL. */
} treadle_local;

/** Reads the caller's value for a key. Never waits.
 * @param key The key.
 * @return The value, or NULL if the caller has set none.
 */
TREADLE_API void *treadle_local_get(treadle_local *key);

/** Sets the caller's value for a key. Never waits.
 * @param key The key.
 * @param value The value. The one that it replaces is not destroyed.
 * @return 0 or `-ENOMEM`.
 */
TREADLE_API int treadle_local_set(treadle_local *key, void *value);

#endif
