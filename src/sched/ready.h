/* Making goroutines runnable.
 *
 * One that is woken or spawned runs next on its waker's P, where its data is warm, and where it
 * costs no atomic instruction. Only a seizure gets it out of there. So when a thief has found that
 * this P's goroutines wait beside idle CPUs, it gives the P credit, and for a while they go to the
 * ring instead. */
#ifndef TREADLE_SCHED_READY_H
#define TREADLE_SCHED_READY_H

#include "os/sanitizer.h"
#include "sched/idle.h"

enum {
    LONG_RING = 16, /* worth sharing, however quickly it moves */
    SHARE_CREDIT = 32,
    STACK_LINES_IN_USE = 8, /* by a goroutine that waits in its first function */
};

void treadle__spill_ring(struct processor *p);

/* Puts it at the back of the ring, and tells nobody. Returns how many were ahead of it. */
ALWAYS_INLINE size_t enqueue_locally(struct processor *p, struct goroutine *g) {
    size_t ahead = ring_length(&p->ring);
    if (unlikely(ahead == RING_SIZE)) {
        treadle__spill_ring(p);
    }
    ring_push(&p->ring, g);
    return ahead;
}

/* Moves it to the back of the ring, where thieves can reach it. */
static inline void share_runnext(struct processor *p) {
    struct goroutine *g = processor_take_runnext(p);
    if (g) {
        enqueue_locally(p, g);
    }
}

static inline void share_everything(struct processor *p) {
    share_runnext(p);
    ring_open(&p->ring);
}

/* Starts to fetch the top of a parked goroutine's stack. */
ALWAYS_INLINE void prefetch_stack(const struct stack *stack) {
    for (size_t line = 0; stack && line < STACK_LINES_IN_USE; line++) {
        __builtin_prefetch((const char *)stack - line * CACHE_LINE, 1, 3);
    }
}

/* Puts them at the back of the ring, which has room, and tells nobody. */
void treadle__enqueue_cold(struct processor *p, struct goroutine *const *batch, size_t count);

void treadle__ready_slowly(struct processor *p, struct goroutine *g);

ALWAYS_INLINE void ready_next_on(struct processor *p, struct goroutine *g) {
    if (likely(!load_relaxed(&p->runnext) && load_relaxed(&p->share_credit) == 0)) {
        store_relaxed(&p->runnext, g);
        announce_work(false);
    } else {
        treadle__ready_slowly(p, g);
    }
}

void treadle__ready_watched(struct machine *m, struct goroutine *g);

/* For a goroutine that is tied to no thread. */
ALWAYS_INLINE void ready_next(struct machine *m, struct goroutine *g) {
    struct processor *p = m->p;
    race_release(g);
    store_release(&g->state, G_ACTIVE);
    if (unlikely(!p || p->wakes_to_watch)) {
        treadle__ready_watched(m, g);
    } else {
        ready_next_on(p, g);
    }
}

void treadle__wake_thread(struct machine *m, struct goroutine *g);

/* treadle__wake(), inlined. */
ALWAYS_INLINE void wake(struct machine *m, struct goroutine *g) {
    if (unlikely(g->thread)) {
        treadle__wake_thread(m, g);
    } else {
        ready_next(m, g);
    }
}

/* Wakes those whom timers or the poller have claimed. `hogged`: the P's ring moves slowly. */
void treadle__ready_events(struct machine *m, struct queue *woken, bool hogged);

/* Puts a goroutine at the back of the global queue, and wakes a P. */
void treadle__ready_globally(struct machine *m, struct goroutine *g);

#endif
