/* The steps of wait.h's waiting side, inlined for the hottest callers. */
#ifndef TREADLE_SCHED_WAITING_H
#define TREADLE_SCHED_WAITING_H

#include "sched/dispatch.h"
#include "sched/wait.h"

/* Whether nothing but a partner can end the wait, and the goroutine can leave its thread. */
ALWAYS_INLINE bool wait_is_plain(const struct goroutine *g, int64_t deadline) {
    return deadline == NEVER && !g->cancelled && !g->thread;
}

/* treadle__wait_in() for such a wait. Returns the new M; the result is in the waiter. */
ALWAYS_INLINE struct machine *wait_plainly(struct machine *m, struct latch *latch,
                                           struct list *queue, struct waiter *waiter,
                                           const char *what) {
    struct goroutine *g = m->g;
    waiter->g = g;
    g->waiting_for = what;
    g->since = m->last_now;
    store_relaxed(&g->state, G_WAITING);
    store_relaxed(&g->outcome, WAIT_UNCONTESTED);
    list_push_back(queue, &waiter->link);
    latch_release(m, latch, RANK_OBJECT);
    return park(m);
}

#endif
