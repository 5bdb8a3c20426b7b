#include "sched/latch.h"

#include "os/thread.h"
#include "sched/scheduler.h"

enum { MOST_DOUBLINGS = 6 };

/* A P changes hands only under the scheduler's lock, and while its M holds no latch. The lock also
 * keeps a shutdown from freeing either, for a latch may outlive the P that it is biased to. */
static bool is_held_by_bias(int id, const struct latch *latch, enum lock_rank rank, bool *has_m) {
    sched_lock();
    struct machine *m =
        id < processors_allocated() ? load_relaxed(&treadle__sched.processors[id]->m) : NULL;
    bool held = m && load_acquire(&m->holds[rank]) == latch;
    sched_unlock();
    *has_m = m;
    return held;
}

static void revoke_bias(struct latch *latch, enum lock_rank rank) {
    int id = (int)(load_relaxed(&latch->owner) & ~BIASED);
    store_relaxed(&latch->owner, (uint16_t)id);
    latch->streak = 0;
    latch->revocations += latch->revocations < MOST_DOUBLINGS;

    bool has_m = false;
    (void)is_held_by_bias(id, latch, rank, &has_m);
    if (has_m) {
        treadle__os_fence_all_threads();
        for (unsigned attempts = 0; is_held_by_bias(id, latch, rank, &has_m);) {
            treadle__back_off(&attempts);
        }
    }
}

/* A revocation interrupts every CPU that runs a P, so it costs more where there are more. */
static bool has_earned_bias(const struct latch *latch) {
    int64_t pairs_of_ps = (load_relaxed(&treadle__sched.procs) + 1) / 2;
    int64_t needed = (pairs_of_ps * FIRST_STREAK) << latch->revocations;
    return latch->streak >= min_i64(needed, FIRST_STREAK << MOST_DOUBLINGS) &&
           treadle__sched.can_fence_all_threads;
}

static NOINLINE void acquire_slowly(struct machine *m, struct latch *latch, enum lock_rank rank) {
    for (unsigned attempts = 0; load_relaxed(&latch->held) || !latch_grab(latch);) {
        treadle__back_off(&attempts);
    }
    if (latch_count_streak(m, latch)) {
        return;
    }
    if (load_relaxed(&latch->owner) & BIASED) {
        revoke_bias(latch, rank);
        return;
    }
    latch->streak++;
    if (m->p && has_earned_bias(latch)) {
        store_relaxed(&latch->owner, m->bias_tag);
    }
}

void treadle__latch_acquire_unbiased(struct machine *m, struct latch *latch, enum lock_rank rank) {
    if (!latch_try_unbiased(m, latch, rank)) {
        acquire_slowly(m, latch, rank);
    }
}
