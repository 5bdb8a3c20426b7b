/* A P's run queue: a lock-free ring with one producer, its owner, and many consumers.
 *
 * Only the owner writes slots and `tail`. The owner and thieves read slots first and then claim
 * them by a CAS on `head`. The indices only grow, so a CAS that succeeds proves that the slots were
 * not reused meanwhile. Invariant: tail - head <= RING_SIZE.
 *
 * That CAS is a third of a switch, so while no M is looking for work the owner may close the ring
 * to thieves, and do without it:
 *
 *   owner:  is_closed = true;  fence;  if (thieves) is_closed = false
 *   thief:  thieves++;         fence;  if (!is_closed) take;  thieves-- */
#ifndef TREADLE_SCHED_RING_H
#define TREADLE_SCHED_RING_H

#include "sched/goroutine.h"

enum { RING_SIZE = 256 };

struct ring {
    alignas(CACHE_LINE) _Atomic uint64_t head; /* releases the slots before it to the owner */
    _Atomic uint64_t tail;                     /* releases the slots before it to thieves */
    atomic_bool is_closed;
    _Atomic int thieves;
    struct goroutine *_Atomic slots[RING_SIZE];
};

/* To anyone but the owner, a hint. */
ALWAYS_INLINE size_t ring_length(const struct ring *ring) {
    uint64_t head = load_acquire(&ring->head);
    return (size_t)(load_acquire(&ring->tail) - head);
}

/* For the owner, who knows that there is room. */
ALWAYS_INLINE void ring_push(struct ring *ring, struct goroutine *g) {
    uint64_t tail = load_relaxed(&ring->tail);
    store_relaxed(&ring->slots[tail % RING_SIZE], g);
    store_release(&ring->tail, tail + 1);
}

/* For the owner. */
ALWAYS_INLINE struct goroutine *ring_pop(struct ring *ring) {
    uint64_t head = load_acquire(&ring->head);
    while (head != load_relaxed(&ring->tail)) {
        struct goroutine *g = load_relaxed(&ring->slots[head % RING_SIZE]);
        if (load_relaxed(&ring->is_closed)) {
            store_relaxed(&ring->head, head + 1);
            return g;
        }
        if (likely(atomic_compare_exchange_weak(&ring->head, &head, head + 1))) {
            return g;
        }
    }
    return NULL;
}

/* For the owner: takes the older half, rounded up. Returns how many that is. */
size_t treadle__ring_take_half(struct ring *ring, struct goroutine *taken[RING_SIZE / 2]);

/* The same for a thief, who gets none from a closed ring. */
size_t treadle__ring_steal_half(struct ring *ring, struct goroutine *taken[RING_SIZE / 2]);

/* For the owner. Closing fails while a thief is at work. */
void treadle__ring_close(struct ring *ring);

static inline void ring_open(struct ring *ring) {
    store_release(&ring->is_closed, false);
}

#endif
