/** @file
 * Timers, tickers and after-funcs. A wait needs none of them to time out: it has its deadline.
 *
 * Nothing from before a stop or a reset is received after it. Timers belong to no group.
 */
#ifndef TREADLE_TIMER_H
#define TREADLE_TIMER_H

#include <treadle/chan.h>

/** A timer, a ticker or an after-func. Any goroutine or thread may stop and reset it. */
typedef struct treadle_timer treadle_timer;

/** Starts a timer, whose channel gets one value when it expires. Never waits.
 * @param ns How long from now. With zero or less it expires at once.
 * @return A timer that the caller must free, or NULL if there is no memory or the runtime cannot
 * start.
 */
TREADLE_API treadle_timer *treadle_timer_new(int64_t ns);

/** Starts a ticker, whose channel gets a value each period. Never waits.
 *
 * Ticks do not drift. While one is unreceived, later ones are dropped, at no cost.
 * @param period The time between ticks. Aborts if it is not positive.
 * @return As treadle_timer_new().
 */
TREADLE_API treadle_timer *treadle_ticker_new(int64_t period);

/** Arranges for a function to run later, as a new goroutine in no group. Never waits.
 * @param out Gets a timer that the caller must free, or NULL on failure. It is set before `fn` can
 * run. Pass NULL if the call need never be stopped: there is then nothing to free.
 * @param ns How long from now.
 * @param fn The function.
 * @param arg Passed to `fn`. The caller keeps what it points to alive.
 * @return 0, or an error of treadle_go().
 */
TREADLE_API int treadle_after_func(treadle_timer **out, int64_t ns, void (*fn)(void *), void *arg);

/** Gives a timer's channel, only to receive from. Never waits.
 *
 * Its values are of type `int64_t`: the time that was due, on the clock of treadle_now().
 * @param timer The timer.
 * @return The channel, which the timer owns; NULL for an after-func.
 */
TREADLE_API treadle_chan *treadle_timer_chan(treadle_timer *timer);

/** Stops a timer, and takes back a value that nobody has received. Never waits.
 * @param timer The timer.
 * @return True if that prevented an expiry. False if it was stopped already, its value has been
 * received, or its function has been started.
 */
TREADLE_API bool treadle_timer_stop(treadle_timer *timer);

/** Stops a timer, and starts it again. Never waits.
 * @param timer The timer.
 * @param ns How long from now. For a ticker it is the new period too, and must be positive.
 * @return As treadle_timer_stop().
 */
TREADLE_API bool treadle_timer_reset(treadle_timer *timer, int64_t ns);

/** Stops and frees a timer. Never waits: a function that has been started carries on.
 * @param timer The timer, or NULL. Whoever still uses its channel needs a reference of their own.
 */
TREADLE_API void treadle_timer_free(treadle_timer *timer);

#endif
