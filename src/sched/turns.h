/* Goroutines that keep their thread while they wait for a P, and passing Ps on. */
#ifndef TREADLE_SCHED_TURNS_H
#define TREADLE_SCHED_TURNS_H

#include "sched/idle.h"

static inline bool machines_await_turns(void) {
    return line_length(&treadle__sched.returning) > 0 || line_length(&treadle__sched.preempted) > 0;
}

/* Charges the time since the last call to whomever the P served. */
void treadle__turn_account(struct processor *p, int64_t now);

/* Ends a burst of urgent goroutines, if any. Returns how long a preempted one should now be safe
 * from the next, so that it keeps most of the CPU however often it is interrupted. */
int64_t treadle__end_burst(struct processor *p, int64_t now);

/* For an M between goroutines: gives its P to a queued M whose turn it is, and returns whether it
 * did. A preempted one will not be interrupted for `protection`. */
bool treadle__turn_grant(struct machine *m, int64_t now, bool has_other_work, int64_t protection);

enum handoff {
    HANDOFF_WAITING, /* in the runtime */
    HANDOFF_BLOCKED,
    HANDOFF_BLOCKED_ON_LOCK, /* which a preempted goroutine may hold */
    HANDOFF_TO_CALLER,       /* blocked too; the caller is an M that needs a P */
    HANDOFF_PREEMPTED,       /* queues the M for another turn; `turn_left` must be set */
};

/* Takes the P from an M, which is the caller or seized by it, and finds it another. */
void treadle__hand_off(struct machine *m, enum handoff why);

/* The same for a seizer, which must also see to it that the M stops. */
void treadle__dispossess(struct machine *m, enum handoff why);

/* For the caller, which lacks a P. Each returns whether it has one, or is queued for one. */
bool treadle__take_processor_if_idle(struct machine *m);
bool treadle__try_to_queue(struct machine *m); /* fails rather than wait for the lock */

/* Inside the runtime: waits until the caller is not queued. */
void treadle__await_turn(struct machine *m);
void treadle__regain_processor(struct machine *m);

/* Under the lock: passes on a P that has no M. */
void treadle__place(struct processor *p, int64_t now, struct summons *summons);

#endif
