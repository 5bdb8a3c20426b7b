/* Between reviews a P just runs `runnext` and its ring, and reads no clock. A review comes about
 * every REVIEW_PERIOD, and at least every GLOBAL_PERIOD dispatches. It fires timers, polls, and
 * then takes the first of:
 *
 *   1. an urgent goroutine, or one that such a goroutine woke, for a burst of limited length
 *   2. an M whose turn it is (turns.c)
 *   3. one from the global queue every GLOBAL_PERIOD dispatches; as many, if events abound
 *   4. `runnext`, unless a chain of those has kept the ring still for its share of a slice
 *   5. the ring, refilled from the global queue if need be
 *   6. any M that waits for a turn */
#include "sched/review.h"

#include "os/clock.h"
#include "sched/events.h"
#include "sched/global.h"
#include "sched/poller.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/settings.h"
#include "sched/turns.h"

enum { GLOBAL_PERIOD = 61, CHAINS_PER_SLICE = 10 };

static const int64_t REVIEW_PERIOD = 20 * TREADLE_US;
static const int64_t POLL_PERIOD = 500 * TREADLE_US;
static const int64_t SLOW_DISPATCH = 500 * TREADLE_US;
static const int64_t LONGEST_BURST = TREADLE_MS;

/* Sets how many dispatches the next review is away. Returns whether the last ones were slow. */
static bool pace(struct processor *p, int64_t now, int64_t done) {
    int64_t elapsed = now - p->reviewed_at;
    if (elapsed < REVIEW_PERIOD / 2) {
        p->stride = (uint32_t)min_i64(max_i64(p->stride, 2 * done), GLOBAL_PERIOD);
    } else {
        p->stride = (uint32_t)min_i64(done * REVIEW_PERIOD / elapsed, GLOBAL_PERIOD);
    }
    p->reviewed_at = now;
    p->reviewed_dispatch += (uint32_t)done;
    return elapsed > max_i64(done, 1) * SLOW_DISPATCH;
}

/* Only a P that reviews often, and would gain, makes thieves wait for its next review. */
static void guard_ring(struct processor *p) {
    if (p->stride == GLOBAL_PERIOD && load_relaxed(&treadle__sched.idle_count) == 0 &&
        load_relaxed(&treadle__sched.lookouts) == 0) {
        treadle__ring_close(&p->ring);
    } else {
        ring_open(&p->ring);
    }
}

/* Timers that would overflow the ring wait in their wheel, which keeps their order. They still get
 * half of the dispatches, and the global queue room for its share. */
static int timers_to_fire(const struct processor *p, int64_t done) {
    int64_t room =
        (global_length() > 0 ? RING_SIZE / 2 : RING_SIZE) - (int64_t)ring_length(&p->ring);
    return (int)min_i64(max_i64(room, done / 2 + 1), FIRING_BATCH);
}

static void gather_events(struct machine *m, int64_t now) {
    struct processor *p = m->p;
    struct firing firing = {.m = m, .now = now};
    int64_t done = (uint32_t)(load_relaxed(&p->dispatches) - p->reviewed_dispatch);
    bool is_slow = pace(p, now, done);
    p->has_backlog = p->has_backlog && !global_fifo_is_empty();
    if (load_relaxed(&p->timers.earliest) <= now) {
        treadle__timers_fire_due(&p->timers, &firing,
                                 is_slow ? FIRING_BATCH : timers_to_fire(p, done));
    }
    bool has_work = processor_has_work(p) || global_has_work() || machines_await_turns();
    if (has_work && treadle__poller_is_unwatched_since(now - POLL_PERIOD)) {
        treadle__poll(m, now, &firing.woken);
    }
    if (firing.woken.length >= LONG_RING) { /* or the next review might take this one for a hog */
        p->reviewed_at = treadle__os_now();
        store_relaxed(&p->timers.fired_at, p->reviewed_at);
    }
    if (firing.woken.length > 0) {
        treadle__ready_events(m, &firing.woken, is_slow && has_work);
    }
}

static struct goroutine *continue_burst(struct processor *p, int64_t now) {
    if (p->burst_began == 0 && urgent_length() > 0) {
        p->burst_began = now;
    }
    if (p->burst_began == 0 || now - p->burst_began >= LONGEST_BURST) {
        return NULL;
    }
    struct goroutine *g = urgent_length() > 0 ? treadle__urgent_take() : NULL;
    return g ? g : processor_take_runnext(p);
}

static void limit_chain(struct processor *p, int64_t now) {
    uint64_t head = load_relaxed(&p->ring.head);
    if (head != p->ring_head_seen || ring_length(&p->ring) == 0) {
        p->ring_head_seen = head;
        p->ring_moved_at = now;
    } else if (now - p->ring_moved_at >= treadle__settings.slice / CHAINS_PER_SLICE) {
        share_runnext(p);
    }
}

/* The ring has room for all but the first. */
static struct goroutine *take_global(struct processor *p, size_t most, int64_t now) {
    if (global_length() == 0) {
        return NULL;
    }
    struct goroutine *taken[RING_SIZE / 2];
    size_t count = treadle__global_take(taken, most, load_relaxed(&treadle__sched.procs), now);
    if (count > 1) {
        treadle__enqueue_cold(p, taken + 1, count - 1);
        full_fence(); /* a sleeper may have looked while they were in neither queue */
        announce_work(true);
    }
    return count > 0 ? taken[0] : NULL;
}

static struct goroutine *take_queued(struct processor *p, int64_t now) {
    uint32_t dispatches = load_relaxed(&p->dispatches);
    struct goroutine *g = NULL;
    if (dispatches - p->global_served_at >= GLOBAL_PERIOD) {
        p->global_served_at = dispatches;
        int64_t room = RING_SIZE - (int64_t)ring_length(&p->ring);
        bool is_behind = p->has_backlog || load_relaxed(&p->timers.earliest) <= now;
        g = take_global(p, is_behind ? (size_t)min_i64(GLOBAL_PERIOD, 1 + room) : 1, now);
    }
    if (!g) {
        limit_chain(p, now);
        g = processor_take(p);
    }
    g = g ? g : take_global(p, RING_SIZE / 2, now);
    uint32_t until_global = GLOBAL_PERIOD - (dispatches - p->global_served_at);
    p->review_at = dispatches + (uint32_t)max_i64(1, min_i64(p->stride, until_global));
    return g;
}

void treadle__hasten_global_queue(struct processor *p) {
    if (global_length() > 0) {
        p->global_served_at = load_relaxed(&p->dispatches) - GLOBAL_PERIOD;
    }
}

struct goroutine *treadle__review(struct machine *m) {
    struct processor *p = m->p;
    if (is_replaying()) {
        return treadle__replay_choose(m);
    }
    if (unlikely(processor_is_surplus(p))) {
        treadle__hand_off(m, HANDOFF_WAITING);
        return NULL;
    }
    int64_t now = treadle__os_now();
    m->last_now = now;
    sample_wakes(m, now);
    gather_events(m, now);
    guard_ring(p);
    treadle__turn_account(p, now);

    struct goroutine *g = continue_burst(p, now);
    if (g) {
        p->review_at = load_relaxed(&p->dispatches) + 1;
        return g;
    }
    int64_t protection = treadle__end_burst(p, now);
    if (machines_await_turns() &&
        treadle__turn_grant(m, now, processor_has_work(p) || global_length() > 0, protection)) {
        return NULL;
    }
    p->returning_had_turn = p->preempted_had_turn = false;
    g = take_queued(p, now);
    if (is_tracing()) { /* each switch must pass the M's own stack, where it is recorded */
        p->review_at = load_relaxed(&p->dispatches) + 1;
    }
    return g || urgent_length() == 0 ? g : treadle__urgent_take();
}
