/* The one way to wait and be woken, for goroutines and plain threads alike.
 *
 * The one who waits puts a waiter, on its own stack, in the queue of each thing that can end the
 * wait. A partner, the deadline and a cancellation may then race, and `outcome` picks one winner:
 *
 *   OPEN or CANCELLABLE  --one CAS-->  CLAIMED, TIMED_OUT or CANCELLED
 *   UNCONTESTED                        one queue, no deadline, no group: its latch decides alone
 *
 * The winner, and nobody else, wakes the goroutine, exactly once, and after releasing its latches.
 * That may be before the goroutine has parked, which it must then still do. A claimed waiter is out
 * of its queue, so the woken goroutine need not touch that object again. It removes its other
 * waiters before it goes on.
 *
 * Everything here is called inside the runtime. Whatever can wait updates `*m`. */
#ifndef TREADLE_SCHED_WAIT_H
#define TREADLE_SCHED_WAIT_H

#include "os/sanitizer.h"
#include "sched/latch.h"

enum outcome {
    WAIT_CLAIMED, /* also when it is not waiting */
    WAIT_TIMED_OUT,
    WAIT_CANCELLED,
    WAIT_UNCONTESTED,
    WAIT_OPEN,
    WAIT_CANCELLABLE,
};

struct waiter {
    struct link link;
    struct goroutine *g;
    void *data; /* the waiting side's, for the waking side */
    int result; /* the waking side's, for the waiting side; not negative for a success */
};

enum {
    WAIT_IGNORING_CANCEL = 1U << 0,
    WAIT_AT_FRONT = 1U << 1,
    WAIT_IN_SEVERAL = 1U << 2,  /* queues */
    WAIT_FOR_OUTSIDE = 1U << 3, /* so it is no part of a deadlock */
};

struct wait_terms {
    const char *what; /* a literal for dumps, such as "chan receive" */
    int64_t deadline; /* or NEVER */
    unsigned flags;
};

/* The waking side. */

/* Tries to end a wait that has rivals. */
ALWAYS_INLINE bool wait_decide(struct goroutine *g, uint8_t seen, enum outcome outcome) {
    return seen >= WAIT_OPEN && atomic_compare_exchange_strong(&g->outcome, &seen, outcome);
}

/* Takes a waiter out of its queue, whose latch is held. Returns whether the caller has won it, and
 * must now set its result and wake `waiter->g`. The waiter lasts until that wake. */
ALWAYS_INLINE bool waiter_claim(struct list *queue, struct waiter *waiter) {
    list_remove(queue, &waiter->link);
    uint8_t seen = load_relaxed(&waiter->g->outcome);
    return likely(seen == WAIT_UNCONTESTED) || wait_decide(waiter->g, seen, WAIT_CLAIMED);
}

ALWAYS_INLINE struct waiter *waiter_of(struct link *link) {
    return container_of(link, struct waiter, link);
}

/* The first waiter that can be won, with its result set; or NULL. */
ALWAYS_INLINE struct waiter *waiter_claim_first(struct list *queue, int result) {
    for (struct link *first; (first = list_first(queue));) {
        if (waiter_claim(queue, waiter_of(first))) {
            waiter_of(first)->result = result;
            return waiter_of(first);
        }
    }
    return NULL;
}

/* Takes out those at the front whose waits have ended, as an attempt to claim them would. */
static inline void waiters_drop_ended(struct list *queue) {
    for (struct link *first; (first = list_first(queue)) &&
                             load_relaxed(&waiter_of(first)->g->outcome) < WAIT_UNCONTESTED;) {
        list_remove(queue, first);
    }
}

void treadle__waiters_claim_all(struct list *queue, int result, struct queue *woken);

/* After setting `*g->cancelled` with a sequentially consistent store: ends its wait, if any. */
void treadle__wait_cancel(struct goroutine *g, struct queue *woken);

/* No latch may be held. A single goroutine runs next on the caller's P; `woken` is left empty. */
void treadle__wake(struct machine *m, struct goroutine *g);
void treadle__wake_all(struct machine *m, struct queue *woken);

/* The waiting side. */

ALWAYS_INLINE bool flag_is_cancelled(const atomic_bool *flag) {
    bool is_set = load_acquire(flag);
    if (is_set) {
        race_acquire(flag);
    }
    return is_set;
}

/* Every call with a deadline asks this first. It is safe outside the runtime too. */
ALWAYS_INLINE bool is_cancelled(const struct goroutine *g, int64_t deadline) {
    return unlikely(g->cancelled) && deadline != 0 && flag_is_cancelled(g->cancelled);
}

/* Joins `queue`, releases its latch, which is of RANK_OBJECT, and waits. The caller has set only
 * `waiter->data`. Returns the waiter's result, or -ETIMEDOUT or -ECANCELED, in which case it has
 * left the queue. TREADLE_NOW gives -ETIMEDOUT at once. */
int treadle__wait_in(struct machine **m, struct latch *latch, struct list *queue,
                     struct waiter *waiter, struct wait_terms terms);

/* Waits for nothing but the deadline or a cancellation. */
int treadle__wait_alone(struct machine **m, struct wait_terms terms);

/* The steps of a wait, for those that do not fit one latch and one queue: give up if it has
 * expired; begin; publish waiters; then either withdraw successfully or finish. */
bool treadle__wait_has_expired(const struct machine *m, int64_t deadline);
void treadle__wait_begin(struct machine *m, struct wait_terms terms);
bool treadle__wait_withdraw(struct goroutine *g); /* false if it has been decided already */
int treadle__wait_finish(struct machine **m, struct wait_terms terms); /* 0 if claimed */

/* For the scheduler: the sleep of a goroutine that is tied to its thread, on the kernel's clock. */
void treadle__block_thread(struct machine *m, int64_t deadline);

/* Removes a waiter, unless a waker has. */
void treadle__waiter_retract(struct machine *m, struct latch *latch, struct list *queue,
                             struct waiter *waiter);

#endif
