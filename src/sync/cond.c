/* A condition variable is only a queue. A waiter joins it before it unlocks the mutex, so whoever
 * changes the condition under that mutex, and then signals, finds the waiter. */
#include "os/report.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sched/wait.h"
#include "sync/mutex.h"

struct __attribute__((may_alias)) cond {
    struct latch latch;
    struct list waiters;
};

static_assert(sizeof(struct cond) <= sizeof(treadle_cond), "it lives in the user's struct");

int treadle_cond_wait(treadle_cond *cond, treadle_mutex *mutex, treadle_deadline deadline) {
    struct cond *inner = (struct cond *)cond;
    struct machine *m = enter_first(entry_for(deadline));
    bool cancelled = is_cancelled(m->g, deadline.ns);
    if (cancelled || treadle__wait_has_expired(m, deadline.ns)) {
        leave(m);
        return cancelled ? -ECANCELED : -ETIMEDOUT;
    }
    struct wait_terms terms = {"condition", deadline.ns, 0};
    struct waiter waiter = {.g = m->g};
    treadle__wait_begin(m, terms);
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    list_push_back(&inner->waiters, &waiter.link);
    latch_release(m, &inner->latch, RANK_OBJECT);
    if (!treadle__mutex_release(m, mutex)) {
        treadle__fatal("wait on a condition variable with an unlocked mutex");
    }
    int error = treadle__wait_finish(&m, terms);
    if (error) {
        treadle__waiter_retract(m, &inner->latch, &inner->waiters, &waiter);
    }
    leave(m);
    treadle_mutex_lock(mutex);
    return error;
}

static NOINLINE void wake_first(struct cond *cond) {
    struct machine *m = enter_first(ENTRY_STAYING);
    latch_acquire(m, &cond->latch, RANK_OBJECT);
    struct waiter *first = waiter_claim_first(&cond->waiters, 0);
    latch_release(m, &cond->latch, RANK_OBJECT);
    if (first) {
        wake(m, first->g);
    }
    leave(m);
}

void treadle_cond_signal(treadle_cond *cond) {
    struct cond *inner = (struct cond *)cond;
    if (!list_is_empty(&inner->waiters)) {
        wake_first(inner);
    }
}

void treadle_cond_broadcast(treadle_cond *cond) {
    struct cond *inner = (struct cond *)cond;
    if (list_is_empty(&inner->waiters)) {
        return;
    }
    struct machine *m = enter_first(ENTRY_STAYING);
    struct queue woken = {0};
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    treadle__waiters_claim_all(&inner->waiters, 0, &woken);
    latch_release(m, &inner->latch, RANK_OBJECT);
    treadle__wake_all(m, &woken);
    leave(m);
}
