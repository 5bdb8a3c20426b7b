#include "sched/wait.h"

#include "os/report.h"
#include "sched/clock.h"
#include "sched/dispatch.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/sleepers.h"
#include "sched/turns.h"
#include "sched/world.h"

struct alarm {
    struct timer timer;
    struct goroutine *g;
};

static_assert(sizeof(struct alarm) <= 1U << SMALLEST_OBJECT_LOG2, "it is of SMALLEST_CLASS");

void treadle__waiters_claim_all(struct list *queue, int result, struct queue *woken) {
    for (struct waiter *waiter; (waiter = waiter_claim_first(queue, result));) {
        queue_push(woken, waiter->g);
    }
}

void treadle__wait_cancel(struct goroutine *g, struct queue *woken) {
    uint8_t seen = atomic_load(&g->outcome); /* pairs with the fence in finish() */
    if (seen == WAIT_CANCELLABLE && wait_decide(g, seen, WAIT_CANCELLED)) {
        queue_push(woken, g);
    }
}

static bool decide_own(struct goroutine *g, enum outcome outcome) {
    return wait_decide(g, load_relaxed(&g->outcome), outcome);
}

static int64_t ring_alarm(struct timer *timer, struct firing *firing) {
    struct goroutine *g = container_of(timer, struct alarm, timer)->g;
    if (decide_own(g, WAIT_TIMED_OUT)) {
        queue_push(&firing->woken, g);
    }
    return NEVER;
}

/* Reading the clock would cost as much as the rest of a wait. A deadline that has passed since this
 * thread last read it expires at the P's next review. */
bool treadle__wait_has_expired(const struct machine *m, int64_t deadline) {
    return deadline <= m->last_now;
}

ALWAYS_INLINE bool is_cancellable(const struct goroutine *g, struct wait_terms terms) {
    return g->cancelled && !(terms.flags & WAIT_IGNORING_CANCEL);
}

ALWAYS_INLINE void begin(struct machine *m, struct wait_terms terms) {
    struct goroutine *g = m->g;
    bool is_expecting = terms.deadline != NEVER || (terms.flags & WAIT_FOR_OUTSIDE);
    bool has_rivals = terms.deadline != NEVER || (terms.flags & WAIT_IN_SEVERAL);
    g->waiting_for = terms.what;
    g->since = m->last_now;
    store_relaxed(&g->state, is_expecting ? G_EXPECTING : G_WAITING);
    store_release(&g->outcome, is_cancellable(g, terms) ? WAIT_CANCELLABLE
                               : has_rivals             ? WAIT_OPEN
                                                        : WAIT_UNCONTESTED);
}

void treadle__wait_begin(struct machine *m, struct wait_terms terms) {
    begin(m, terms);
}

static bool end_own_wait(struct goroutine *g, enum outcome outcome) {
    if (!decide_own(g, outcome)) {
        return false;
    }
    store_relaxed(&g->state, G_ACTIVE);
    return true;
}

bool treadle__wait_withdraw(struct goroutine *g) {
    return end_own_wait(g, WAIT_CLAIMED);
}

struct blockage {
    struct machine *m;
    int64_t deadline;
};

static void await_wakeup(void *arg) {
    const struct blockage *blockage = arg;
    struct machine *m = blockage->m;
    bool was_posted = m->is_worker ? treadle__note_wait_eagerly(&m->wakeup, blockage->deadline)
                                   : treadle__plain_thread_sleep(m, blockage->deadline);
    if (!was_posted && !decide_own(m->g, WAIT_TIMED_OUT)) {
        treadle__note_wait(&m->wakeup, NEVER); /* the winner is about to post */
    }
}

NOINLINE void treadle__block_thread(struct machine *m, int64_t deadline) {
    if (is_replaying()) {
        treadle__replay_thread_waits(m);
    }
    if (m->p) {
        treadle__hand_off(m, HANDOFF_WAITING);
    }
    treadle__rest_during(m, await_wakeup, &(struct blockage){m, deadline});
    race_acquire(m->g);
    store_relaxed(&m->g->state, G_ACTIVE);
    if (m->is_worker) {
        treadle__regain_processor(m);
    }
}

/* A wheel walks from one timer to the next, and on stacks each would be in a page of its own. So
 * the stack is only for when there is no memory. */
ALWAYS_INLINE struct machine *park_until(struct machine *m, int64_t deadline) {
    struct alarm on_stack;
    struct alarm *alarm = NULL;
    if (deadline != NEVER) {
        alarm = mcache_take(objects_of(m->p), SMALLEST_CLASS);
        alarm = likely(alarm) ? alarm : &on_stack;
        alarm->timer.fire = ring_alarm;
        alarm->g = m->g;
        treadle__timer_start(m, &alarm->timer, deadline);
    }
    m = park(m);
    if (alarm) {
        treadle__timer_stop(m, &alarm->timer);
        if (likely(alarm != &on_stack)) {
            mcache_give(&m->p->objects, SMALLEST_CLASS, alarm);
        }
    }
    return m;
}

/* The kernel cannot time a wait on a simulated clock. */
static NOINLINE void wait_on_thread(struct machine *m, int64_t deadline) {
    if (!is_replaying() || deadline == NEVER) {
        treadle__block_thread(m, kernel_time_of(deadline));
        return;
    }
    if (begin_visit(m) != 0) {
        treadle__fatal("a wait with a seed needs the runtime, which cannot start");
    }
    struct alarm alarm = {.timer.fire = ring_alarm, .g = m->g};
    treadle__timer_start(m, &alarm.timer, deadline);
    treadle__block_thread(m, NEVER);
    treadle__timer_stop(m, &alarm.timer);
    end_visit(m);
}

ALWAYS_INLINE int finish(struct machine **m, struct wait_terms terms) {
    struct goroutine *g = (*m)->g;
    if (is_cancellable(g, terms)) {
        full_fence(); /* either the canceller sees this wait, or this sees the flag */
        if (flag_is_cancelled(g->cancelled) && end_own_wait(g, WAIT_CANCELLED)) {
            return -ECANCELED;
        }
    }
    if (unlikely(g->thread)) {
        wait_on_thread(*m, terms.deadline);
    } else {
        *m = park_until(*m, terms.deadline);
    }
    uint8_t outcome = load_relaxed(&g->outcome);
    return outcome == WAIT_TIMED_OUT ? -ETIMEDOUT : outcome == WAIT_CANCELLED ? -ECANCELED : 0;
}

int treadle__wait_finish(struct machine **m, struct wait_terms terms) {
    return finish(m, terms);
}

void treadle__waiter_retract(struct machine *m, struct latch *latch, struct list *queue,
                             struct waiter *waiter) {
    latch_acquire(m, latch, RANK_OBJECT);
    if (waiter->link.next) {
        list_remove(queue, &waiter->link);
    }
    latch_release(m, latch, RANK_OBJECT);
}

int treadle__wait_in(struct machine **m, struct latch *latch, struct list *queue,
                     struct waiter *waiter, struct wait_terms terms) {
    if (treadle__wait_has_expired(*m, terms.deadline)) {
        latch_release(*m, latch, RANK_OBJECT);
        return -ETIMEDOUT;
    }
    waiter->g = (*m)->g;
    begin(*m, terms);
    if (terms.flags & WAIT_AT_FRONT) {
        list_push_front(queue, &waiter->link);
    } else {
        list_push_back(queue, &waiter->link);
    }
    latch_release(*m, latch, RANK_OBJECT);
    int error = finish(m, terms);
    if (error) {
        treadle__waiter_retract(*m, latch, queue, waiter);
        return error;
    }
    return waiter->result;
}

int treadle__wait_alone(struct machine **m, struct wait_terms terms) {
    if (treadle__wait_has_expired(*m, terms.deadline)) {
        return -ETIMEDOUT;
    }
    begin(*m, terms);
    return treadle__wait_finish(m, terms);
}
