/* Making goroutines. All calls are made inside the runtime, and on a plain thread during a visit.
 */
#ifndef TREADLE_SCHED_SPAWN_H
#define TREADLE_SCHED_SPAWN_H

#include <treadle/goroutine.h>

#include "os/sanitizer.h"
#include "sched/processor.h"

/* Reserves all that the goroutine needs, so that launching it cannot fail. NULL if there is no
 * memory. `attr` may be NULL. `spawned_at` is the public call's return address. */
struct goroutine *treadle__goroutine_new(struct machine *m, const treadle_attr *attr,
                                         void (*fn)(void *), void *arg, void *spawned_at);

/* Frees one that was never launched. It must be gone by the end of a shutdown. */
void treadle__goroutine_discard(struct machine *m, struct goroutine *g);

/* Makes it runnable. No latch may be held. */
void treadle__goroutine_launch(struct machine *m, struct goroutine *g);

/* The same under a latch, as in a timer's callback: it runs once `woken` is woken. */
void treadle__goroutine_launch_later(struct machine *m, struct goroutine *g, struct queue *woken);

/* For the scheduler: frees the record, but not the stack or its reservation. */
ALWAYS_INLINE void goroutine_free(struct processor *p, struct goroutine *g) {
    store_relaxed(&g->state, G_DEAD);
    race_forget(g);
    race_forget(goroutine_offer(g));
    if (unlikely(g->extras)) {
        treadle__free(objects_of(p), g->extras, g->extras->size);
    }
    mcache_give(objects_of(p), RECORD_CLASS, g);
}

#endif
