/* Switching from one goroutine to the next.
 *
 * Where it can, a goroutine switches straight to its successor. Otherwise it goes to its M's own
 * stack, which reviews, searches and sleeps. A goroutine may be chosen before it has finished
 * switching away on another M. Its successor-to-be then waits for its context, and does so on the
 * M's own stack, or two Ms could wait for each other. */
#ifndef TREADLE_SCHED_DISPATCH_H
#define TREADLE_SCHED_DISPATCH_H

#include "mem/guard.h"
#include "sched/events.h"
#include "sched/fibers.h"
#include "sched/processor.h"

void treadle__run_errands(struct processor *p, struct goroutine *g);

ALWAYS_INLINE void count_dispatch(struct processor *p, uint32_t dispatches, struct goroutine *g) {
    store_relaxed(&p->dispatches, dispatches + 1);
    if (unlikely(g->errands)) {
        treadle__run_errands(p, g);
    }
}

/* NULL if the choice needs a review. */
ALWAYS_INLINE struct goroutine *choose_quickly(struct processor *p) {
    if (unlikely(!p) || SANITIZED) {
        return NULL;
    }
    uint32_t dispatches = load_relaxed(&p->dispatches);
    struct goroutine *g = unlikely(dispatches == p->review_at) ? NULL : processor_take(p);
    if (likely(g)) {
        count_dispatch(p, dispatches, g);
    }
    return g;
}

void *treadle__context_to_start(struct machine *m, struct goroutine *g);
void *treadle__context_of_own_stack(struct machine *m, struct goroutine *next);

/* Where to switch to, so that `next` runs; or something else, if that is NULL. */
ALWAYS_INLINE void *context_for(struct machine *m, struct goroutine *next) {
    if (likely(next)) {
        if (unlikely(!next->stack)) {
            return treadle__context_to_start(m, next);
        }
        void *context = load_acquire(&next->stack->context); /* pairs with the switch's store */
        if (likely(context)) {
            stack_occupy(next->stack);
            return context;
        }
    }
    return treadle__context_of_own_stack(m, next);
}

/* Suspends the caller, which someone else will make runnable, or has. Returns its new M. */
ALWAYS_INLINE struct machine *park(struct machine *m) {
    struct goroutine *self = m->g;
    struct goroutine *next = choose_quickly(m->p);
    if (unlikely(next == self)) {
        return m;
    }
    int own_errno = *m->errno_slot;
    struct exceptions own_exceptions = *m->exceptions;
    m = switch_from(m, self->stack, context_for(m, next), false);
    race_acquire(self); /* whatever wakes it has released this */
    m->g = self;
    *m->errno_slot = own_errno;
    *m->exceptions = own_exceptions;
    return m;
}

/* Lets everything else that is runnable go first. Returns the caller's new M. */
struct machine *treadle__give_way(struct machine *m);

/* A worker's life. It returns at shutdown, or when a goroutine has ended while locked to it. */
void treadle__run_goroutines(struct machine *m);

#endif
