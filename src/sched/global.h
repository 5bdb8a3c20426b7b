/* The run queues that all Ps share.
 *
 * The global queue takes what overflows a ring, and what threads without a P make runnable. Most of
 * it is first in, first out. But children that have not started wait in a lane for their depth in
 * the spawn tree, and the deepest go first: finishing subtrees keeps few stacks alive.
 *
 * The urgent queue is for goroutines that a timer or the poller woke while others hog the Ps. */
#ifndef TREADLE_SCHED_GLOBAL_H
#define TREADLE_SCHED_GLOBAL_H

#include "os/lock.h"
#include "sched/goroutine.h"

enum { LANES = 16 };

struct global_queues {
    alignas(CACHE_LINE) _Atomic size_t length, urgent_length; /* written under the lock */
    alignas(CACHE_LINE) struct spinlock lock;
    bool fifo_went_last;
    unsigned occupied_lanes, oldest_served_lane;
    int64_t lanes_rotated_at;
    struct queue urgent;
    struct queue lanes[LANES]; /* lane 0 is the one that is first in, first out */
};

INTERNAL struct global_queues treadle__global;

static inline size_t global_length(void) {
    return load_relaxed(&treadle__global.length);
}

static inline bool global_fifo_is_empty(void) {
    return peek(&treadle__global.lanes[0].length) == 0;
}

static inline size_t urgent_length(void) {
    return load_relaxed(&treadle__global.urgent_length);
}

static inline bool global_has_work(void) {
    return global_length() > 0 || urgent_length() > 0;
}

/* None of these wakes a P. A queue that is passed is left empty. */
void treadle__global_push(struct queue *batch);
void treadle__global_spill(struct goroutine *const *batch, size_t count); /* into lanes by depth */
void treadle__urgent_push(struct queue *batch);

/* Takes at most `most`, and no more than one P's share. Returns their number. */
size_t treadle__global_take(struct goroutine **taken, size_t most, int procs, int64_t now);
struct goroutine *treadle__urgent_take(void);

#endif
