/* Moving a goroutine costs cache misses on both sides, and may make two CPUs fight over a channel
 * that one served with no atomic instruction. So a thief takes half of a long ring at once, but
 * first watches a P that has only a few goroutines. It leaves them if the P is getting through them
 * and they do next to nothing between Treadle calls. */
#include "sched/steal.h"

#include "os/clock.h"
#include "os/cpus.h"
#include "sched/events.h"
#include "sched/global.h"
#include "sched/loan.h"
#include "sched/poller.h"
#include "sched/ready.h"
#include "sched/turns.h"

enum {
    CALLS_OF_REAL_WORK = 12, /* at most, in one WATCH */
    DISPATCHES_OF_LIVELY = 16,
};

static const int64_t WATCH = 2 * TREADLE_US;
static const int64_t WATCH_BEFORE_SEIZING = 4 * TREADLE_US;
static const int64_t LONG_RUN_OF_CALLS =
    30 * TREADLE_US; /* more than draining a few buffers takes */
static const int64_t SPIN = 50 * TREADLE_US;
static const int64_t FIRST_NAP = 50 * TREADLE_US;
static const int64_t LONGEST_NAP = 200 * TREADLE_US;

static struct scheduler *const sched = &treadle__sched;

struct round {
    int64_t ends_at;
    uint32_t activity;
    bool left_some;
};

static void pause_for(int64_t duration) {
    for (int64_t until = treadle__os_now() + duration; treadle__os_now() < until;) {
        cpu_relax();
    }
}

/* The thief's ring is empty. */
static bool steal_half(struct processor *thief, struct processor *victim) {
    struct goroutine *taken[RING_SIZE / 2];
    size_t count = treadle__ring_steal_half(&victim->ring, taken);
    for (size_t i = 0; i < count; i++) {
        ring_push(&thief->ring, taken[i]);
    }
    if (count > 0) {
        treadle__count_steal(thief, victim, count);
    }
    return count > 0;
}

/* Reaches `runnext`, and a closed ring. */
static bool steal_by_seizing(struct processor *thief, struct processor *victim,
                             struct machine *owner) {
    if (!treadle__seize(owner, victim)) {
        return false;
    }
    share_everything(victim);
    treadle__unseize(owner);
    return steal_half(thief, victim);
}

static bool has_lasted(struct processor *victim, uint32_t dispatch) {
    int64_t now = treadle__os_now();
    if (load_relaxed(&victim->dispatch_seen) != dispatch) {
        store_relaxed(&victim->dispatch_seen, dispatch);
        store_relaxed(&victim->dispatch_seen_at, now);
    }
    return now - load_relaxed(&victim->dispatch_seen_at) >= LONG_RUN_OF_CALLS;
}

static bool steal_if_held_up(struct processor *thief, struct processor *victim,
                             struct machine *owner) {
    uint32_t dispatches = load_relaxed(&victim->dispatches);
    uint32_t calls = load_relaxed(&owner->calls);
    bool had_ring = ring_length(&victim->ring) > 0;
    pause_for(WATCH);
    bool does_real_work = load_relaxed(&owner->calls) - calls <= CALLS_OF_REAL_WORK;
    if (had_ring && does_real_work && steal_half(thief, victim)) {
        return true;
    }
    if (load_relaxed(&victim->dispatches) != dispatches ||
        (!does_real_work && !has_lasted(victim, dispatches))) {
        return false;
    }
    pause_for(WATCH_BEFORE_SEIZING);
    return load_relaxed(&victim->dispatches) == dispatches &&
           (steal_half(thief, victim) ||
            (processor_has_work(victim) && steal_by_seizing(thief, victim, owner)));
}

static bool steal_from(struct processor *thief, struct processor *victim, struct round *round) {
    round->activity += load_relaxed(&victim->dispatches);
    if (!processor_has_work(victim)) {
        return false;
    }
    struct machine *owner = load_acquire(&victim->m);
    if ((!owner || ring_length(&victim->ring) >= LONG_RING) && steal_half(thief, victim)) {
        return true;
    }
    if (owner && treadle__os_now() < round->ends_at && steal_if_held_up(thief, victim, owner)) {
        store_relaxed(&victim->share_credit, SHARE_CREDIT);
        return true;
    }
    round->left_some = true;
    return false;
}

static bool steal_once(struct machine *m, struct round *round) {
    uint32_t count = (uint32_t)processors_allocated();
    uint32_t id = random_below(m, count);
    round->activity = 0;
    for (uint32_t i = 0; i < count; i++, id = id + 1 < count ? id + 1 : 0) {
        struct processor *victim = sched->processors[id];
        if (victim != m->p && steal_from(m->p, victim, round)) {
            return true;
        }
    }
    return false;
}

static bool poll_once(struct machine *m, int64_t now) {
    if (!treadle__poller_is_unwatched_since(NEVER)) {
        return false;
    }
    struct queue woken = {0};
    treadle__poll(m, now, &woken);
    bool found = woken.length > 0;
    treadle__ready_events(m, &woken, false);
    return found;
}

static bool needs_review(const struct processor *p, int64_t now) {
    return global_has_work() || machines_await_turns() || load_relaxed(&p->timers.earliest) <= now;
}

/* Spinning pays only while someone may make work, and on at most half of the busy Ps. */
static bool may_spin(const struct idleness *idleness) {
    int busy = load_relaxed(&sched->procs) - load_relaxed(&sched->idle_count);
    int spinners = (int)(load_relaxed(&sched->lookouts) & SPINNERS);
    return (busy > 1 || idleness->was_needed_soon) && 2 * spinners < busy;
}

static bool should_keep_spinning(const struct idleness *idleness) {
    int others = load_relaxed(&sched->procs) - load_relaxed(&sched->idle_count) -
                 (int)(load_relaxed(&sched->lookouts) & SPINNERS);
    /* Whoever can sleep in the poller hears of the next event sooner there. */
    return !idleness->has_napped && (others > 0 || idleness->was_needed_soon) &&
           others < treadle__os_known_cpus() && treadle__os_known_cpus() > 1 &&
           !treadle__poller_is_unwatched_since(NEVER);
}

bool treadle__search(struct machine *m, struct idleness *idleness) {
    int64_t last_nap = idleness->has_napped ? idleness->nap : 0;
    idleness->nap = 0;
    if (!m->spinning) {
        if (!may_spin(idleness)) {
            return false;
        }
        if (poll_once(m, m->last_now)) {
            return true;
        }
        treadle__start_spinning(m);
    }

    struct round round = {.ends_at = m->last_now + SPIN};
    for (int64_t now = m->last_now; now < round.ends_at;) {
        if (steal_once(m, &round) || needs_review(m->p, now)) {
            idleness->has_napped = false;
            return true;
        }
        if (!should_keep_spinning(idleness)) {
            break;
        }
        pause_for(WATCH / 4);
        now = m->last_now = treadle__os_now();
    }

    if (round.left_some ||
        (last_nap && round.activity - idleness->activity >= DISPATCHES_OF_LIVELY)) {
        idleness->nap = last_nap ? min_i64(2 * last_nap, LONGEST_NAP) : FIRST_NAP;
    }
    idleness->activity = round.activity;
    return false;
}
