/* All of a semaphore is under its latch. Permits are handed over, so the woken have them already.
 *
 * Invariant: the first waiter wants more than there are, or one that has given up is on its way to
 * look at the queue again. */
#include <treadle/sync.h>

#include "os/report.h"
#include "sched/loan.h"
#include "sched/wait.h"

static const int64_t PERMIT_LIMIT = INT64_C(1) << 62;

struct __attribute__((may_alias)) semaphore {
    struct latch latch;
    int64_t permits;
    struct list waiters; /* each one's data points to how many it wants */
};

static_assert(sizeof(struct semaphore) <= sizeof(treadle_semaphore),
              "it lives in the user's struct");

/* The latch is held. Leaves the runtime. */
static NOINLINE void serve_waiters(struct machine *m, struct semaphore *semaphore) {
    struct queue woken = {0};
    for (struct link *first; (first = list_first(&semaphore->waiters));) {
        struct waiter *waiter = waiter_of(first);
        int64_t wanted = *(const int64_t *)waiter->data;
        if (wanted > semaphore->permits) {
            break;
        }
        if (waiter_claim(&semaphore->waiters, waiter)) {
            semaphore->permits -= wanted;
            queue_push(&woken, waiter->g);
        }
    }
    latch_release(m, &semaphore->latch, RANK_OBJECT);
    if (woken.length > 0) {
        treadle__wake_all(m, &woken);
    }
    leave(m);
}

/* The latch is held. Leaves the runtime. */
static NOINLINE int wait_for_permits(struct machine *m, struct semaphore *semaphore, int64_t n,
                                     int64_t deadline) {
    struct waiter waiter = {.data = &n};
    int error = treadle__wait_in(&m, &semaphore->latch, &semaphore->waiters, &waiter,
                                 (struct wait_terms){"semaphore", deadline, 0});
    if (!error) {
        race_acquire(semaphore);
    }
    if (error && deadline != 0) { /* It may have held back smaller requests. */
        latch_acquire(m, &semaphore->latch, RANK_OBJECT);
        serve_waiters(m, semaphore);
    } else {
        leave(m);
    }
    return error;
}

int treadle_semaphore_acquire(treadle_semaphore *semaphore, int64_t n, treadle_deadline deadline) {
    struct semaphore *inner = (struct semaphore *)semaphore;
    if (unlikely(n < 0)) {
        treadle__fatal("acquire of a negative number of a semaphore's permits");
    }
    struct machine *m = enter_first(entry_for(deadline));
    if (is_cancelled(m->g, deadline.ns)) {
        leave(m);
        return -ECANCELED;
    }
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    if (unlikely(n > inner->permits || !list_is_empty(&inner->waiters))) {
        return wait_for_permits(m, inner, n, deadline.ns);
    }
    inner->permits -= n;
    race_acquire(inner);
    latch_release(m, &inner->latch, RANK_OBJECT);
    leave(m);
    return 0;
}

void treadle_semaphore_release(treadle_semaphore *semaphore, int64_t n) {
    struct semaphore *inner = (struct semaphore *)semaphore;
    struct machine *m = enter_first(ENTRY_STAYING);
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    if (unlikely(n < 0 || n >= PERMIT_LIMIT - inner->permits)) {
        treadle__fatal("release of %s permits to a semaphore",
                       n < 0 ? "a negative number of" : "too many");
    }
    race_release(inner);
    inner->permits += n;
    if (unlikely(!list_is_empty(&inner->waiters))) {
        serve_waiters(m, inner);
        return;
    }
    latch_release(m, &inner->latch, RANK_OBJECT);
    leave(m);
}
