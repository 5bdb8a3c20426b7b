/** @file
 * The clock, deadlines and sleeping. All times are monotonic nanoseconds.
 */
#ifndef TREADLE_TIME_H
#define TREADLE_TIME_H

#include <treadle/base.h>

/** A point in time. It is a struct so that a duration cannot pass for one. */
typedef struct {
    int64_t ns; /**< On the clock of treadle_now(). */
} treadle_deadline;

#define TREADLE_US INT64_C(1000)        /**< A microsecond. */
#define TREADLE_MS INT64_C(1000000)     /**< A millisecond. */
#define TREADLE_SEC INT64_C(1000000000) /**< A second. */

#ifdef __cplusplus
#define TREADLE_FOREVER (treadle_deadline{INT64_MAX})
#define TREADLE_NOW (treadle_deadline{0})
#else
#define TREADLE_FOREVER ((treadle_deadline){INT64_MAX}) /**< Wait as long as it takes. */
#define TREADLE_NOW ((treadle_deadline){0})             /**< Try once, and never wait. */
#endif

/** Reads the monotonic clock. Never waits.
 * @return Nanoseconds since an arbitrary moment in the past.
 */
TREADLE_API int64_t treadle_now(void);

/** Makes a deadline from a duration. Never waits.
 * @param ns The duration, which may be negative.
 * @return The time `ns` from now. It saturates at `TREADLE_FOREVER`, and is never `TREADLE_NOW`.
 */
TREADLE_API treadle_deadline treadle_after(int64_t ns);

/** Waits for a time to pass. It never ends early, unless cancelled.
 * @param ns The duration. With zero or less the call only checks for cancellation.
 * @return 0 or `-ECANCELED`.
 */
TREADLE_API int treadle_sleep(int64_t ns);

#endif
