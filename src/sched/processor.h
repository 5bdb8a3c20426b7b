/* P: the right to run goroutines, and what running them needs.
 *
 * It belongs to whoever holds it: its M while that is inside the runtime, the M's seizer, or, while
 * it is idle, the holder of the scheduler's lock. Only the holder writes a field, unless marked.
 * A P stays in memory until shutdown. */
#ifndef TREADLE_SCHED_PROCESSOR_H
#define TREADLE_SCHED_PROCESSOR_H

#include <treadle/inspect.h>

#include "sched/ring.h"
#include "sched/timer.h"

enum processor_state {
    P_DEAD,      /* beyond the number of Ps */
    P_IDLE,      /* in the idle list, with no goroutines */
    P_NEGLECTED, /* it needs an M, and none is free */
    P_RUNNING,   /* held; "in a system call" too if its M has announced one */
};

/* Whom the current dispatch serves. */
enum turn { TURN_QUEUES, TURN_RETURNING, TURN_PREEMPTED };

/* What sysmon remembers of a P between passes. */
struct observation {
    uint32_t dispatches, calls;
    int64_t since;          /* when that dispatch was first seen */
    int64_t first_cpu, cpu; /* its thread's CPU clock, then and now */
    int64_t cpu_moved_at;   /* 0 until that clock has been read */
    bool is_lively;         /* it has dispatched since the last pass, and may again soon */
};

/* Sysmon's last reading of the CPU clock of a P's thread, whatever that was running. */
struct diligence {
    const struct machine *m; /* NULL if it took none */
    int64_t read_at, cpu;
};

/* For statistics. */
struct tally {
    _Atomic uint64_t steals, handoffs, preemptions;
    _Atomic uint64_t run_waits[TREADLE_WAIT_BUCKETS];
};

struct processor {
    struct goroutine *_Atomic runnext; /* runs before the ring; taken only by the holder */
    _Atomic uint32_t dispatches;       /* wraps */
    uint32_t review_at;                /* the dispatch before which review.c has its say */
    uint64_t next_id, last_id;
    _Atomic uint64_t launched, ended; /* goroutines */
    _Atomic uint32_t share_credit;    /* thieves too: see ready.h */
    uint16_t id;
    uint8_t wakes_to_watch; /* which take the slow path: see events.h */

    /* review.c */
    int64_t reviewed_at;
    uint32_t reviewed_dispatch, stride, global_served_at;
    bool has_backlog; /* in the global queue, of goroutines that its events woke: see ready.c */
    uint64_t ring_head_seen;
    int64_t sampled_at;
    int64_t ring_moved_at, burst_began;

    /* turns.c; sysmon reads the atomic ones */
    enum turn turn;
    bool returning_had_turn, preempted_had_turn; /* since the run queues had theirs */
    int64_t accounted_at, turn_ended_at, owed_to_preempted;
    _Atomic uint32_t turn_dispatch; /* the next two describe that dispatch only */
    _Atomic int64_t turn_length, interruptible_at;

    /* Written under the scheduler's lock. */
    alignas(CACHE_LINE) struct machine *_Atomic m;
    _Atomic enum processor_state state;
    struct link link;                /* among the idle or the neglected */
    struct machine *keeper;          /* the idle M that sleeps beside it */
    _Atomic int64_t keeper_wakes_at; /* for its timers; NEVER if it has no keeper */

    alignas(CACHE_LINE) struct observation observed; /* sysmon's */
    struct diligence diligence;                      /* sysmon's */
    uint32_t dispatches_at_sweep;                    /* sysmon's */
    _Atomic uint32_t dispatch_seen;                  /* these two are thieves', and only hints */
    _Atomic int64_t dispatch_seen_at;

    alignas(CACHE_LINE) struct tally tally;
    struct event_ring *_Atomic events; /* NULL until it records one */

    struct ring ring;
    alignas(CACHE_LINE) struct stack_cache stacks;
    struct mcache objects;
    alignas(CACHE_LINE) struct timers timers;
};

ALWAYS_INLINE bool processor_has_work(const struct processor *p) {
    return load_relaxed(&p->runnext) || ring_length(&p->ring) > 0;
}

ALWAYS_INLINE struct goroutine *processor_take_runnext(struct processor *p) {
    struct goroutine *g = load_relaxed(&p->runnext);
    if (g) {
        store_relaxed(&p->runnext, NULL);
    }
    return g;
}

ALWAYS_INLINE struct goroutine *processor_take(struct processor *p) {
    struct goroutine *g = processor_take_runnext(p);
    return g ? g : ring_pop(&p->ring);
}

/* Makes the next choice of a goroutine go through review.c. */
ALWAYS_INLINE void processor_review_next(struct processor *p) {
    p->review_at = load_relaxed(&p->dispatches);
}

ALWAYS_INLINE struct mcache *objects_of(struct processor *p) {
    return p ? &p->objects : NULL;
}

ALWAYS_INLINE struct stack_cache *stacks_of(struct processor *p) {
    return p ? &p->stacks : NULL;
}

#endif
