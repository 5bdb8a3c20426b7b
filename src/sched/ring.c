#include "sched/ring.h"

size_t treadle__ring_take_half(struct ring *ring, struct goroutine *taken[RING_SIZE / 2]) {
    for (;;) {
        uint64_t head = load_acquire(&ring->head);
        size_t length = (size_t)(load_acquire(&ring->tail) - head);
        if (length > RING_SIZE) {
            continue; /* the two loads were far apart */
        }
        size_t count = length - length / 2;
        for (size_t i = 0; i < count; i++) {
            taken[i] = load_relaxed(&ring->slots[(head + i) % RING_SIZE]);
        }
        if (count == 0 || atomic_compare_exchange_strong(&ring->head, &head, head + count)) {
            return count;
        }
    }
}

size_t treadle__ring_steal_half(struct ring *ring, struct goroutine *taken[RING_SIZE / 2]) {
    if (load_relaxed(&ring->is_closed)) {
        return 0;
    }
    atomic_fetch_add(&ring->thieves, 1);
    size_t count = atomic_load(&ring->is_closed) ? 0 : treadle__ring_take_half(ring, taken);
    atomic_fetch_sub(&ring->thieves, 1);
    return count;
}

void treadle__ring_close(struct ring *ring) {
    if (!load_relaxed(&ring->is_closed)) {
        atomic_store(&ring->is_closed, true);
        if (atomic_load(&ring->thieves) > 0) {
            ring_open(ring);
        }
    }
}
