#include "sched/global.h"

/* So often, one goroutine is taken out of order, so that endless deep work starves no lane. */
static const int64_t ROTATION_PERIOD = 100 * TREADLE_US;

struct global_queues treadle__global;

static struct global_queues *lock_queues(void) {
    spinlock_acquire(&treadle__global.lock, RANK_LEAF);
    return &treadle__global;
}

static void unlock_queues(void) {
    spinlock_release(&treadle__global.lock, RANK_LEAF);
}

static void add_to_lane(struct global_queues *global, unsigned lane, struct queue *batch) {
    if (batch->length > 0) {
        add_unshared(&global->length, batch->length);
        global->occupied_lanes |= 1U << lane;
        queue_append(&global->lanes[lane], batch);
    }
}

void treadle__global_push(struct queue *batch) {
    add_to_lane(lock_queues(), 0, batch);
    unlock_queues();
}

void treadle__global_spill(struct goroutine *const *batch, size_t count) {
    struct queue sorted[LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        queue_push(&sorted[batch[i]->stack ? 0 : batch[i]->depth], batch[i]);
    }
    struct global_queues *global = lock_queues();
    for (unsigned lane = 0; lane < LANES; lane++) {
        add_to_lane(global, lane, &sorted[lane]);
    }
    unlock_queues();
}

void treadle__urgent_push(struct queue *batch) {
    struct global_queues *global = lock_queues();
    queue_append(&global->urgent, batch);
    store_relaxed(&global->urgent_length, global->urgent.length);
    unlock_queues();
}

struct goroutine *treadle__urgent_take(void) {
    struct global_queues *global = lock_queues();
    struct goroutine *g = queue_pop(&global->urgent);
    store_relaxed(&global->urgent_length, global->urgent.length);
    unlock_queues();
    return g;
}

static unsigned next_in_rotation(struct global_queues *global) {
    unsigned later = global->occupied_lanes & ~((2U << global->oldest_served_lane) - 1);
    global->oldest_served_lane = (unsigned)__builtin_ctz(later ? later : global->occupied_lanes);
    return global->oldest_served_lane;
}

static unsigned next_in_order(struct global_queues *global) {
    global->fifo_went_last = !global->fifo_went_last && (global->occupied_lanes & 1U);
    return global->fifo_went_last ? 0 : 31U - (unsigned)__builtin_clz(global->occupied_lanes);
}

size_t treadle__global_take(struct goroutine **taken, size_t most, int procs, int64_t now) {
    struct global_queues *global = lock_queues();
    size_t count = 0;
    if (global->occupied_lanes) {
        bool rotate = most == 1 && now - global->lanes_rotated_at >= ROTATION_PERIOD;
        if (rotate) {
            global->lanes_rotated_at = now;
        }
        unsigned lane = rotate ? next_in_rotation(global) : next_in_order(global);
        struct queue *queue = &global->lanes[lane];
        size_t share = queue->length / (size_t)procs + 1;
        while (count < most && count < share && queue->length > 0) {
            taken[count++] = queue_pop(queue);
        }
        if (queue->length == 0) {
            global->occupied_lanes &= ~(1U << lane);
        }
        add_unshared(&global->length, -count);
    }
    unlock_queues();
    return count;
}
