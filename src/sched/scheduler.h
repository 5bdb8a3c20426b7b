/* The state that all Ms share. Fields that hot paths read have cache lines that seldom change.
 *
 * What blocks whom:
 *
 *   a wait on a channel, lock, timer or socket   the G alone
 *   the same while locked to its thread          the G and its M; the P is handed off at once
 *   a blocking call, announced or not            the G and its M; sysmon hands the P off
 *   preemption                                   the G and its M, until it is granted a P */
#ifndef TREADLE_SCHED_SCHEDULER_H
#define TREADLE_SCHED_SCHEDULER_H

#include <treadle/sched.h>

#include "sched/processor.h"

enum phase {
    PHASE_OFF,
    PHASE_RUNNING,
    PHASE_CLOSING, /* a shutdown is checking that nothing is left; no visit begins, no timer fires
                    */
    PHASE_ENDING,  /* nothing was */
};

/* Ms in a line. The length may be read without the lock. */
struct line {
    struct list list;
    _Atomic int length;
};

enum { NAPPER = 1 << 16, SPINNERS = NAPPER - 1 };

struct scheduler {
    /* Read on every wake. */
    alignas(CACHE_LINE) _Atomic int idle_count;
    _Atomic unsigned lookouts; /* the number of spinning Ms, plus NAPPER: see idle.c */

    /* Seldom written. */
    alignas(CACHE_LINE) _Atomic enum phase phase;
    _Atomic int procs;          /* Ps from this id up retire */
    _Atomic int allocated;      /* entries of `processors` */
    _Atomic uint16_t shutdowns; /* wraps */
    bool can_fence_all_threads;
    atomic_bool world_is_stopped;
    struct machine *_Atomic workers; /* every worker's record; it only grows */
    struct timers *shared_timers;

    /* Under the lock. */
    alignas(CACHE_LINE) struct spinlock lock;
    struct list idle, neglected; /* Ps; the idle that ran last come first */
    struct line spares;          /* Ms that neither hold nor keep a P */
    struct machine *napper;
    struct machine *_Atomic poller;
    _Atomic int neglected_count;
    atomic_bool lacked_worker; /* since the maker last looked, a P's queues went without one */
    bool sysmon_is_asleep;

    /* Under the lock too, and read at every review. */
    alignas(CACHE_LINE) struct line returning, preempted; /* see turns.c */

    /* For threads without a P. */
    alignas(CACHE_LINE) _Atomic uint64_t launched, ended;

    alignas(CACHE_LINE) struct processor *processors[TREADLE_MAX_PROCS];
};

INTERNAL struct scheduler treadle__sched;

static inline void sched_lock(void) {
    spinlock_acquire(&treadle__sched.lock, RANK_SCHED);
}

static inline void sched_unlock(void) {
    spinlock_release(&treadle__sched.lock, RANK_SCHED);
}

/* Counts the dead too: their timers still fire. */
static inline int processors_allocated(void) {
    return load_acquire(&treadle__sched.allocated);
}

static inline struct machine *first_worker(void) {
    return load_acquire(&treadle__sched.workers);
}

static inline bool processor_is_surplus(const struct processor *p) {
    return p->id >= load_relaxed(&treadle__sched.procs);
}

static inline bool runtime_is_ending(void) {
    return atomic_load(&treadle__sched.phase) == PHASE_ENDING;
}

static inline int line_length(const struct line *line) {
    return load_relaxed(&line->length);
}

static inline void line_join(struct line *line, struct machine *m, bool at_front) {
    if (at_front) {
        list_push_front(&line->list, &m->link);
    } else {
        list_push_back(&line->list, &m->link);
    }
    add_unshared(&line->length, 1);
}

static inline void line_leave(struct line *line, struct machine *m) {
    list_remove(&line->list, &m->link);
    add_unshared(&line->length, -1);
}

static inline struct machine *line_pop(struct line *line) {
    struct link *first = list_first(&line->list);
    struct machine *m = first ? container_of(first, struct machine, link) : NULL;
    if (m) {
        line_leave(line, m);
    }
    return m;
}

#endif
