/* What the scheduler counts and records for src/inspect.
 *
 * None of it is on a quick path. A P's `wakes_to_watch` go down a slow one: all of them while there
 * is a trace, and otherwise a few now and then, whose last is a sample of the wait to be run.
 *
 * Each P has a ring of events, which its holder fills and the trace's writer empties. Threads
 * without a P share one more, under a lock. An event that does not fit is dropped, and counted. */
#ifndef TREADLE_SCHED_EVENTS_H
#define TREADLE_SCHED_EVENTS_H

#include "sched/processor.h"

enum event_kind {
    EVENT_RUN,  /* on `thread`; `text` is its name, `fn` its function; woken at `since` or 0 */
    EVENT_STOP, /* of whichever goroutine ran; `cause` says why */
    EVENT_WAKE,
    EVENT_STEAL,      /* of `count` goroutines from `victim` */
    EVENT_HANDOFF,    /* from `thread` */
    EVENT_PREEMPTION, /* `cause` says how */
    EVENT_ABSENCE,    /* on `thread`, from `since`, for `cause` */
    EVENT_COLLECTION, /* from `since` */
    EVENT_GAP,        /* events were dropped, from here to the next */
};

struct event {
    enum event_kind kind;
    union {
        unsigned thread, victim;
    };
    int64_t at;
    uint64_t goroutine;
    union {
        int64_t since, count;
    };
    union {
        const char *cause; /* a literal */
        void (*fn)(void);
    };
    char text[NAME_SIZE];
};

enum { EVENT_RING_SIZE = 1 << 15 };

struct event_ring {
    alignas(CACHE_LINE) _Atomic uint64_t head; /* releases the slots before it to the producer */
    alignas(CACHE_LINE) _Atomic uint64_t tail; /* releases the slots before it to the writer */
    struct event events[EVENT_RING_SIZE];
};

struct recorder {
    alignas(CACHE_LINE) atomic_bool is_on;
    _Atomic int64_t began;
    struct note *_Atomic filling; /* posted when a ring is a quarter full */
    alignas(CACHE_LINE) struct spinlock lock;
    struct event_ring *_Atomic shared;
    _Atomic uint64_t dropped;
};

INTERNAL struct recorder treadle__recorder;

ALWAYS_INLINE bool is_tracing(void) {
    return unlikely(load_relaxed(&treadle__recorder.is_on));
}

enum { FARTHEST_SAMPLE = 32 }; /* in wakes */

/* At each review. Always taking the next wake would fall in step with a program that loops. */
static inline void sample_wakes(struct machine *m, int64_t now) {
    struct processor *p = m->p;
    if (p->wakes_to_watch == 0 && (now - p->sampled_at >= 100 * TREADLE_US || is_tracing())) {
        p->sampled_at = now;
        p->wakes_to_watch = (uint8_t)(1 + random_below(m, FARTHEST_SAMPLE));
    }
}

/* Before the goroutine is queued, and when it is dispatched with END_TIMING. */
void treadle__watch_wake(struct machine *m, struct goroutine *g);
void treadle__end_timing(struct processor *p, struct goroutine *g);

/* By the holder of the P. They record too. */
void treadle__count_steal(struct processor *thief, const struct processor *victim, size_t count);
void treadle__count_handoff(struct machine *m);
void treadle__count_preemption(struct machine *m, bool keeps_thread);

/* Only while there is a trace. `p` is one that the caller holds, or NULL. */
void treadle__record_run(struct processor *p, struct machine *m, const struct goroutine *g);
void treadle__record_stop(struct machine *m);
void treadle__record_loss_of_p(struct machine *m);
void treadle__record_collection(struct processor *p, int64_t since);
void treadle__begin_absence(struct machine *m, const char *cause);
void treadle__end_absence(struct processor *p, struct machine *m);

/* Once nothing can record in it, or read it. */
void treadle__events_free(struct event_ring *_Atomic *ring);

#endif
