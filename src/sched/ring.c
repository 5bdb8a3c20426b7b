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
