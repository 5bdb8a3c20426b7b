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

enum { BIASED = 1U << 15, FIRST_STREAK = 512 };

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

ALWAYS_INLINE bool latch_grab(struct latch *latch) {
    bool held = false;
    return atomic_compare_exchange_strong_explicit(&latch->held, &held, true, memory_order_acquire,
                                                   memory_order_relaxed);
}

/* Under the spinlock. False, with nothing changed, if a bias must be revoked or may be due. */
ALWAYS_INLINE bool latch_count_streak(const struct machine *m, struct latch *latch) {
    unsigned owner = load_relaxed(&latch->owner);
    unsigned id = m->bias_tag & ~BIASED;
    unsigned streak = latch->streak * (unsigned)(owner == id) + 1; /* a branch would be a toss-up */
    if (unlikely((owner & BIASED) || streak % FIRST_STREAK == 0)) {
        return false;
    }
    store_relaxed(&latch->owner, (uint16_t)id);
    latch->streak = (uint16_t)streak;
    return true;
}

/* The usual case of the second half, with no call. If it fails, the whole must follow. */
ALWAYS_INLINE bool latch_try_unbiased(struct machine *m, struct latch *latch, enum lock_rank rank) {
    store_release(&m->holds[rank], NULL);
    if (unlikely(!latch_grab(latch))) {
        return false;
    }
    if (likely(latch_count_streak(m, latch))) {
        return true;
    }
    store_release(&latch->held, false);
    return false;
}

ALWAYS_INLINE void latch_acquire(struct machine *m, struct latch *latch, enum lock_rank rank) {
    if (!latch_try_bias(m, latch, rank)) {
        treadle__latch_acquire_unbiased(m, latch, rank);
    }
}

/* For a caller that knows how it took the latch. */
ALWAYS_INLINE void latch_release_as(struct machine *m, struct latch *latch, enum lock_rank rank,
                                    bool by_bias) {
    lock_order_leave(rank);
    if (by_bias) {
        store_release(&m->holds[rank], NULL);
    } else {
        store_release(&latch->held, false);
    }
}

ALWAYS_INLINE void latch_release(struct machine *m, struct latch *latch, enum lock_rank rank) {
    latch_release_as(m, latch, rank, likely(load_relaxed(&m->holds[rank])));
}

#endif
