/* The latch: the lock inside everything that can be waited on. Zeroed is unlocked. It is held only
 * inside the runtime, briefly, and never across a wait.
 *
 * It starts as a spinlock. When one P has taken it many times in a row, it becomes biased to that
 * P, which then needs no atomic instruction. Anyone else takes the spinlock and revokes the bias:
 *
 *   owner:    m->holds = latch;   compiler fence;     if (still biased to my P) it is mine
 *   revoker:  remove the bias;    fence all threads;  wait while that P's M holds the latch
 *
 * A revocation costs microseconds, so the streak that earns a bias is long enough to have paid for
 * one, and grows with each. Either way a release is one store, and the last access to the latch. */
#ifndef TREADLE_SCHED_LATCH_H
#define TREADLE_SCHED_LATCH_H

#include "sched/machine.h"

enum { BIASED = 1U << 15 };

struct latch {
    atomic_bool held;
    uint8_t revocations;
    _Atomic uint16_t owner; /* the id of the P that took it last, and perhaps BIASED */
    uint16_t streak;
};

/* The two halves of latch_acquire(). If the first fails, the second must follow. */
ALWAYS_INLINE bool latch_try_bias(struct machine *m, struct latch *latch, enum lock_rank rank) {
    lock_order_enter(rank);
    store_relaxed(&m->holds[rank], latch);
    compiler_fence();
    return likely(load_acquire(&latch->owner) == m->bias_tag);
}

void treadle__latch_acquire_unbiased(struct machine *m, struct latch *latch, enum lock_rank rank);

ALWAYS_INLINE void latch_acquire(struct machine *m, struct latch *latch, enum lock_rank rank) {
    if (!latch_try_bias(m, latch, rank)) {
        treadle__latch_acquire_unbiased(m, latch, rank);
    }
}

/* After latch_try_bias() has succeeded. */
ALWAYS_INLINE void latch_release_bias(struct machine *m, enum lock_rank rank) {
    lock_order_leave(rank);
    store_release(&m->holds[rank], NULL);
}

ALWAYS_INLINE void latch_release(struct machine *m, struct latch *latch, enum lock_rank rank) {
    if (likely(load_relaxed(&m->holds[rank]))) {
        latch_release_bias(m, rank);
    } else {
        lock_order_leave(rank);
        store_release(&latch->held, false);
    }
}

#endif
