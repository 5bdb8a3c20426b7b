#include "sched/ready.h"

#include "sched/events.h"
#include "sched/global.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/wait.h"

enum { FETCH_DISTANCE = 4 };

NOINLINE void treadle__spill_ring(struct processor *p) {
    struct goroutine *oldest[RING_SIZE / 2];
    treadle__global_spill(oldest, treadle__ring_take_half(&p->ring, oldest));
    full_fence();
    announce_work(true);
}

static void share(struct machine *m, struct queue *batch, void (*push)(struct queue *)) {
    /* The goroutines may end, and a shutdown begin, before a P has been woken. */
    treadle__visit_to_wake(m);
    push(batch);
    full_fence();
    announce_work(true);
    end_visit(m);
}

void treadle__ready_globally(struct machine *m, struct goroutine *g) {
    struct queue one = {0};
    queue_push(&one, g);
    share(m, &one, treadle__global_push);
}

NOINLINE void treadle__ready_watched(struct machine *m, struct goroutine *g) {
    treadle__watch_wake(m, g);
    if (!m->p) {
        treadle__ready_globally(m, g);
    } else if (is_replaying()) {
        enqueue_locally(m->p, g);
    } else {
        ready_next_on(m->p, g);
    }
    if (is_replaying()) {
        treadle__replay_after_wake(m);
    }
}

NOINLINE void treadle__ready_slowly(struct processor *p, struct goroutine *g) {
    uint32_t credit = load_relaxed(&p->share_credit);
    if (credit > 0) {
        store_relaxed(&p->share_credit, credit - 1);
    }
    struct goroutine *displaced = load_relaxed(&p->runnext);
    if (!displaced && load_relaxed(&treadle__sched.idle_count) == 0 &&
        load_relaxed(&treadle__sched.lookouts) == 0) {
        store_relaxed(&p->runnext, g); /* there is nobody to share it with */
        return;
    }
    if (displaced) {
        store_relaxed(&p->runnext, g);
    }
    bool is_new = !g->stack; /* once in the ring, it may be stolen, end and be freed */
    size_t ahead = enqueue_locally(p, displaced ? displaced : g);
    if (ahead == 0) {
        full_fence(); /* otherwise a sleeper nearly always sees work here: see idle.c */
    }
    announce_work(credit > 0 || ahead + 1 >= LONG_RING || is_new);
}

/* For a goroutine that is tied to a thread: false if it must be queued instead. */
static bool post_to_thread(struct goroutine *g) {
    race_release(g);
    if (is_replaying() && treadle__replay_governs(g->thread)) {
        return false;
    }
    treadle__note_post(&g->thread->wakeup);
    return true;
}

void treadle__wake_thread(struct machine *m, struct goroutine *g) {
    if (!post_to_thread(g)) {
        ready_next(m, g);
    }
}

void treadle__wake(struct machine *m, struct goroutine *g) {
    wake(m, g);
}

/* Wakes those that are tied to threads, and leaves the others in the queue. */
static void wake_threads(struct machine *m, struct queue *woken) {
    struct queue movable = {0};
    bool is_watched = !m->p || m->p->wakes_to_watch;
    size_t sample = is_watched ? random_below(m, (uint32_t)woken->length) : SIZE_MAX;
    for (struct goroutine *g; (g = queue_pop(woken));) {
        if (!g->thread || !post_to_thread(g)) {
            race_release(g);
            store_release(&g->state, G_ACTIVE);
            if (woken->length == sample || is_tracing()) {
                treadle__watch_wake(m, g);
            }
            queue_push(&movable, g);
        }
    }
    *woken = movable;
}

/* Each stack lies in a page of its own, so a batch's are seldom in the cache or the TLB. Each
 * goroutine's dispatch fetches that of a later one: a processor drops fetches that come all at
 * once.
 */
void treadle__enqueue_cold(struct processor *p, struct goroutine *const *batch, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i < FETCH_DISTANCE) {
            prefetch_stack(batch[i]->stack);
        }
        if (i + FETCH_DISTANCE < count) {
            batch[i]->later_stack = batch[i + FETCH_DISTANCE]->stack;
            batch[i]->errands |= FETCH_AHEAD;
        }
        ring_push(&p->ring, batch[i]);
    }
}

/* What does not fit in the ring goes to the global queue in one piece, which keeps its order. */
static void enqueue_batch(struct processor *p, struct queue *batch) {
    struct goroutine *fitting[RING_SIZE];
    size_t count = 0;
    for (size_t room = RING_SIZE - ring_length(&p->ring); count < room && batch->length > 0;) {
        fitting[count++] = queue_pop(batch);
    }
    treadle__enqueue_cold(p, fitting, count);
    if (batch->length > 0) {
        treadle__global_push(batch);
    }
    if (ring_length(&p->ring) > 1 || load_relaxed(&p->runnext)) {
        full_fence();
        announce_work(true);
    }
}

void treadle__wake_all(struct machine *m, struct queue *woken) {
    if (woken->length == 1) {
        wake(m, queue_pop(woken));
        return;
    }
    wake_threads(m, woken);
    if (woken->length > 0) {
        if (m->p) {
            enqueue_batch(m->p, woken);
            announce_work(false); /* even a lone one, since the caller keeps the P */
        } else {
            share(m, woken, treadle__global_push);
        }
        if (is_replaying()) {
            treadle__replay_after_wake(m);
        }
    }
}

/* Once events have overflowed the ring, later ones queue behind them. Otherwise they would keep the
 * ring from ever emptying, and the backlog would all but stand still. */
void treadle__ready_events(struct machine *m, struct queue *woken, bool hogged) {
    wake_threads(m, woken);
    if (woken->length == 0) {
        return;
    }
    if (!m->p || hogged || line_length(&treadle__sched.preempted) > 0) {
        share(m, woken, treadle__urgent_push);
    } else if (m->p->has_backlog) {
        share(m, woken, treadle__global_push);
    } else {
        m->p->has_backlog = woken->length > RING_SIZE - ring_length(&m->p->ring);
        enqueue_batch(m->p, woken);
    }
}
