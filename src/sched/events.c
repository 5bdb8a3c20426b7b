#include "sched/events.h"

#include <string.h>

#include "os/clock.h"
#include "os/memory.h"
#include "sched/replay.h"

enum { WAKES_PER_SAMPLE = 8 }; /* from threads without a P */

struct recorder treadle__recorder;

static bool append(struct event_ring *_Atomic *owner, const struct event *event) {
    struct event_ring *ring = load_relaxed(owner);
    if (!ring) {
        ring = treadle__os_map(sizeof *ring);
        if (!ring) {
            return false;
        }
        store_release(owner, ring);
    }
    uint64_t tail = load_relaxed(&ring->tail);
    uint64_t length = tail - load_acquire(&ring->head);
    if (length == EVENT_RING_SIZE) {
        return false;
    }
    bool fits = length < EVENT_RING_SIZE - 1; /* the last slot says that events are missing */
    ring->events[tail % EVENT_RING_SIZE] =
        fits ? *event : (struct event){EVENT_GAP, .at = event->at};
    store_release(&ring->tail, tail + 1);
    if (length == EVENT_RING_SIZE / 4) {
        treadle__note_post(atomic_load(&treadle__recorder.filling));
    }
    return fits;
}

static void record(struct processor *p, struct event *event) {
    event->at = event->at ? event->at : treadle__os_now();
    bool fits = false;
    if (p) {
        fits = append(&p->events, event);
    } else {
        spinlock_acquire(&treadle__recorder.lock, RANK_LEAF);
        fits = append(&treadle__recorder.shared, event);
        spinlock_release(&treadle__recorder.lock, RANK_LEAF);
    }
    if (!fits) {
        atomic_fetch_add(&treadle__recorder.dropped, 1);
    }
}

void treadle__events_free(struct event_ring *_Atomic *ring) {
    struct event_ring *old = atomic_exchange(ring, NULL);
    if (old) {
        treadle__os_unmap(old, sizeof *old);
    }
}

static bool is_sample(struct machine *m) {
    if (!m->p) {
        return random_below(m, WAKES_PER_SAMPLE) == 0;
    }
    unsigned left = m->p->wakes_to_watch;
    m->p->wakes_to_watch = left > 1 ? (uint8_t)(left - 1) : is_tracing() || is_replaying();
    return left == 1;
}

void treadle__watch_wake(struct machine *m, struct goroutine *g) {
    if (!is_sample(m) && !is_tracing()) {
        return;
    }
    g->errands |= END_TIMING;
    g->since = treadle__os_now();
    if (is_tracing()) {
        record(m->p, &(struct event){EVENT_WAKE, .at = g->since, .goroutine = g->id});
    }
}

void treadle__end_timing(struct processor *p, struct goroutine *g) {
    uint64_t wait = (uint64_t)max_i64(treadle__os_now() - g->since, 1);
    int bucket = (int)min_i64(63 - __builtin_clzll(wait), TREADLE_WAIT_BUCKETS - 1);
    add_unshared(&p->tally.run_waits[bucket], 1);
}

void treadle__count_steal(struct processor *thief, const struct processor *victim, size_t count) {
    add_unshared(&thief->tally.steals, 1);
    if (is_tracing()) {
        record(thief, &(struct event){EVENT_STEAL, .victim = victim->id, .count = (int64_t)count});
    }
}

void treadle__count_handoff(struct machine *m) {
    add_unshared(&m->p->tally.handoffs, 1);
    if (is_tracing()) {
        record(m->p, &(struct event){EVENT_HANDOFF, .thread = m->id, .goroutine = m->g->id});
        treadle__begin_absence(m, "system call");
    }
}

void treadle__count_preemption(struct machine *m, bool keeps_thread) {
    add_unshared(&m->p->tally.preemptions, 1);
    if (is_tracing()) {
        record(m->p, &(struct event){EVENT_PREEMPTION, .goroutine = m->g->id,
                                     .cause = keeps_thread ? "on its thread" : "at a call"});
        if (keeps_thread) {
            treadle__begin_absence(m, "preempted");
        }
    }
}

void treadle__begin_absence(struct machine *m, const char *cause) {
    if (m->is_worker &&
        (!m->absence.cause || m->absence.since < load_relaxed(&treadle__recorder.began))) {
        m->absence = (struct absence){cause, m->g ? m->g->id : 0, treadle__os_now()};
    }
}

void treadle__end_absence(struct processor *p, struct machine *m) {
    if (m->absence.cause) {
        record(p, &(struct event){EVENT_ABSENCE, .thread = m->id, .goroutine = m->absence.goroutine,
                                  .since = m->absence.since, .cause = m->absence.cause});
        m->absence.cause = NULL;
    }
}

void treadle__record_run(struct processor *p, struct machine *m, const struct goroutine *g) {
    treadle__end_absence(p, m);
    struct event event = {EVENT_RUN, .thread = m->id, .goroutine = g->id,
                          .since = g->errands & END_TIMING ? g->since : 0, .fn = g->fn};
    memcpy(event.text, goroutine_name(g), strlen(goroutine_name(g)));
    record(p, &event);
    p->wakes_to_watch = 1;
}

static const char *reason_to_stop(const struct goroutine *g) {
    if (!g) {
        return "ended";
    }
    return goroutine_is_waiting(g) ? g->waiting_for : "runnable";
}

void treadle__record_stop(struct machine *m) {
    treadle__end_absence(m->p, m);
    if (m->p) {
        record(m->p, &(struct event){EVENT_STOP, .cause = reason_to_stop(m->g)});
    }
}

void treadle__record_loss_of_p(struct machine *m) {
    const char *cause = m->absence.cause ? m->absence.cause : reason_to_stop(m->g);
    record(m->p, &(struct event){EVENT_STOP, .cause = cause});
}

void treadle__record_collection(struct processor *p, int64_t since) {
    record(p, &(struct event){EVENT_COLLECTION, .since = since});
}
