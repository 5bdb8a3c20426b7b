/* Timers. Each P has a wheel of them, and threads without a P share one more.
 *
 * A timer belongs to a wheel while it is pending, firing or locked, and that wheel's latch then
 * guards it. So once a stop has returned, the callback is not running and will not run.
 *
 * All calls are made inside the runtime, under no latch, and on a plain thread during a visit. */
#ifndef TREADLE_SCHED_TIMER_H
#define TREADLE_SCHED_TIMER_H

#include "sched/latch.h"
#include "sched/wheel.h"

struct firing {
    struct machine *m; /* it may lack a P, and may be sysmon */
    int64_t now;
    bool abandoned;     /* the timer is not due: the runtime is shutting down, and stops it */
    struct queue woken; /* to add claimed or launched goroutines to */
};

/* Zeroed, with `fire` set, it is ready. */
struct timer {
    struct wheel_entry entry; /* entry.when is the time that it was set for */
    struct timers *_Atomic home;

    /* Runs under the wheel's latch, so it may take latches of later ranks but must not set timers.
     * The timer must outlive the call. Returns when to fire again, or NEVER. */
    int64_t (*fire)(struct timer *timer, struct firing *firing);
};

/* Bounds how long a wheel's latch is held, and how long its P does nothing else. */
enum { FIRING_BATCH = 128 };

struct timers {
    struct latch latch;
    _Atomic int64_t earliest; /* on the kernel's clock: no timer is due before it */
    _Atomic int64_t fired_at; /* by its own P, last */
    struct wheel wheel;
};

/* For a timer that is not pending, and that nobody else is setting. */
void treadle__timer_start(struct machine *m, struct timer *timer, int64_t when);

/* Returns whether it was pending. */
bool treadle__timer_stop(struct machine *m, struct timer *timer);

/* For timers that several goroutines may set at once, or whose setting goes with other changes.
 * Between lock and unlock the timer cannot fire, and latches of later ranks may be taken. */
void treadle__timer_lock(struct machine *m, struct timer *timer);
bool treadle__timer_set(struct timer *timer, int64_t when); /* NEVER stops; was it pending? */
void treadle__timer_unlock(struct machine *m, struct timer *timer);

/* For the scheduler. */
void treadle__timers_init(struct timers *timers);
void treadle__timers_fire_due(struct timers *timers, struct firing *firing, int most);
int64_t treadle__timers_first(struct machine *m,
                              struct timers *timers); /* `earliest`, on the program's clock */
void treadle__timers_abandon(struct machine *m, struct timers *timers);

#endif
