/* An M whose goroutine cannot leave it waits for a P in one of two lines:
 *
 *   returning  back from a blocking call, or woken while locked to its thread. These alternate with
 *              the run queues.
 *   preempted  out of its slice. Each holds a thread, so time spent on the run queues earns them
 *              several times as much, and more as they grow in number: they finish before many
 *              more start, yet nobody starves.
 *
 * Neither line has a second turn before the run queues have had one, however time is counted.
 *
 * Invariant, under the scheduler's lock: while an M is in a line, no P is idle or neglected. A
 * preempted M is queued at once, and may get a P back before its signal has stopped it. */
#include "sched/turns.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/events.h"
#include "sched/global.h"
#include "sched/poller.h"
#include "sched/preempt.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/settings.h"
#include "sched/sysmon.h"
#include "sched/world.h"

enum { LEAST_WEIGHT = 2, PREEMPTED_PER_WEIGHT = 48 };

static const int64_t BETWEEN_RETURNS = 100 * TREADLE_US;
static const int64_t TURN_TO_UNLOCK = TREADLE_MS;

static struct scheduler *const sched = &treadle__sched;

void treadle__turn_account(struct processor *p, int64_t now) {
    int64_t elapsed = max_i64(now - p->accounted_at, 0);
    int preempted = line_length(&sched->preempted);
    if (p->turn == TURN_PREEMPTED) {
        p->owed_to_preempted = max_i64(p->owed_to_preempted - elapsed, 0);
        p->preempted_had_turn = p->owed_to_preempted < treadle__settings.slice;
    } else if (preempted > 0) {
        int weight = LEAST_WEIGHT + preempted / PREEMPTED_PER_WEIGHT / load_relaxed(&sched->procs);
        p->owed_to_preempted =
            min_i64(p->owed_to_preempted + weight * elapsed, weight * treadle__settings.slice);
    } else {
        p->owed_to_preempted = 0;
    }
    if (p->turn == TURN_RETURNING) {
        p->turn_ended_at = now;
        p->returning_had_turn = true;
    }
    p->turn = TURN_QUEUES;
    p->accounted_at = now;
}

int64_t treadle__end_burst(struct processor *p, int64_t now) {
    int64_t length = p->burst_began ? now - p->burst_began : 0;
    p->burst_began = 0;
    return min_i64(LEAST_WEIGHT * length, treadle__settings.slice);
}

static enum turn whose_turn(const struct processor *p, int64_t now, bool has_other_work) {
    bool any_preempted = line_length(&sched->preempted) > 0;
    if (any_preempted && !(has_other_work && p->preempted_had_turn) &&
        p->owed_to_preempted >= treadle__settings.slice) {
        return TURN_PREEMPTED;
    }
    if (line_length(&sched->returning) > 0 &&
        (!has_other_work ||
         (!p->returning_had_turn && now - p->turn_ended_at >= BETWEEN_RETURNS))) {
        return TURN_RETURNING;
    }
    return any_preempted && !has_other_work ? TURN_PREEMPTED : TURN_QUEUES;
}

/* Under the lock. The turn lasts for at most `longest`. */
static void begin_turn(struct processor *p, enum turn turn, int64_t longest,
                       int64_t interruptible_at, struct summons *summons) {
    struct machine *m = line_pop(turn == TURN_PREEMPTED ? &sched->preempted : &sched->returning);
    p->turn = turn;
    if (turn == TURN_PREEMPTED) {
        int64_t length = m->turn_left > 0 ? m->turn_left : treadle__settings.slice;
        store_relaxed(&p->turn_length, min_i64(length, longest));
        store_relaxed(&p->interruptible_at, interruptible_at);
        store_relaxed(&p->turn_dispatch, load_relaxed(&p->dispatches) + 1);
    }
    treadle__attach(m, p, summons);
}

bool treadle__turn_grant(struct machine *m, int64_t now, bool has_other_work, int64_t protection) {
    struct processor *p = m->p;
    if (whose_turn(p, now, has_other_work) == TURN_QUEUES) {
        return false;
    }
    struct summons summons = {0};
    sched_lock();
    enum turn turn = whose_turn(p, now, has_other_work);
    if (turn != TURN_QUEUES) {
        ring_open(&p->ring);
        m->lent = turn == TURN_PREEMPTED ? p : NULL;
        treadle__detach(m);
        begin_turn(p, turn, NEVER, now + protection, &summons);
    }
    treadle__unlock_and_summon(&summons);
    if (turn != TURN_QUEUES) {
        treadle__sysmon_wake_by(load_relaxed(&p->timers.earliest));
    }
    return turn != TURN_QUEUES;
}

/* Its timers stay where they are, and sysmon fires them. */
static void retire(struct processor *p) {
    struct queue left = {0};
    for (struct goroutine *g; (g = processor_take(p));) {
        queue_push(&left, g);
    }
    treadle__global_push(&left);
    treadle__mcache_flush(&p->objects);
    treadle__stack_cache_flush(&p->stacks);
    store_release(&p->state, P_DEAD);
}

void treadle__place(struct processor *p, int64_t now, struct summons *summons) {
    if (processor_is_surplus(p)) {
        retire(p);
        return;
    }
    bool has_work = processor_has_work(p) || global_has_work();
    bool is_urgent = has_work && urgent_length() > 0 && p->burst_began == 0;
    enum turn turn = is_urgent ? TURN_QUEUES : whose_turn(p, now, has_work);
    bool needs_machine =
        has_work || treadle__poller_is_unwatched_since(NEVER) || is_sealed_replay();
    if (turn == TURN_QUEUES && needs_machine) {
        if (treadle__staff(p, summons)) {
            return;
        }
        store_relaxed(&sched->lacked_worker, has_work);
        turn = whose_turn(p, now, false);
    }
    if (turn != TURN_QUEUES) {
        begin_turn(p, turn, NEVER, now + treadle__end_burst(p, now), summons);
    } else if (needs_machine) {
        treadle__neglect(p, summons);
    } else {
        treadle__add_idle_processor(p);
    }
}

/* Under the lock. */
static bool attach_if_idle(struct machine *m, struct summons *summons) {
    struct processor *p = treadle__take_idle_processor(summons);
    if (p) {
        treadle__attach(m, p, summons);
    }
    return p;
}

static void attach_or_queue(struct machine *m, struct line *line, bool at_front,
                            struct summons *summons) {
    if (!attach_if_idle(m, summons)) {
        m->is_preempted = line == &sched->preempted;
        atomic_fetch_or(&m->request, QUEUED);
        line_join(line, m, at_front);
    }
}

void treadle__hand_off(struct machine *m, enum handoff why) {
    struct processor *p = m->p;
    int64_t now = treadle__os_now();
    treadle__turn_account(p, now);
    share_everything(p); /* in case the P finds no M */
    if (why == HANDOFF_PREEMPTED) {
        treadle__count_preemption(m, true);
    } else if (why != HANDOFF_WAITING) {
        treadle__count_handoff(m);
    }

    struct summons summons = {0};
    sched_lock();
    treadle__detach(m);
    if (why == HANDOFF_BLOCKED_ON_LOCK && line_length(&sched->preempted) > 0 &&
        !processor_is_surplus(p)) {
        begin_turn(p, TURN_PREEMPTED, TURN_TO_UNLOCK, now, &summons);
    } else if (why == HANDOFF_TO_CALLER) {
        treadle__attach(treadle__machine(), p, &summons);
    } else {
        treadle__place(p, now, &summons);
    }
    struct summons for_preempted = {0};
    if (why == HANDOFF_PREEMPTED) {
        attach_or_queue(m, &sched->preempted, m->turn_left > 0, &for_preempted);
    }
    summons.for_sysmon |= for_preempted.for_sysmon; /* the M itself is not asleep */
    treadle__unlock_and_summon(&summons);

    full_fence(); /* for work that came while the P was neither idle nor looking */
    if (global_has_work()) {
        announce_work(true);
    }
    treadle__sysmon_wake_by(load_relaxed(&p->timers.earliest));
}

void treadle__dispossess(struct machine *m, enum handoff why) {
    if (why == HANDOFF_BLOCKED && line_length(&sched->preempted) > 0 &&
        treadle__os_thread_awaits(m->thread_id) != AWAITS_NO_LOCK) {
        why = HANDOFF_BLOCKED_ON_LOCK;
    }
    treadle__hand_off(m, why);
    if (atomic_fetch_or(&m->request, CLOCK_IS_STALE) & LACKS_P) {
        treadle__preempt_after(m, why == HANDOFF_PREEMPTED ? 1 : CPU_WITHOUT_P);
    }
}

bool treadle__take_processor_if_idle(struct machine *m) {
    if (load_relaxed(&sched->idle_count) == 0 && load_relaxed(&sched->neglected_count) == 0) {
        return false;
    }
    struct summons summons = {0};
    sched_lock();
    bool attached = attach_if_idle(m, &summons);
    treadle__unlock_and_summon(&summons);
    return attached;
}

static void return_and_unlock(struct machine *m) {
    struct summons summons = {0};
    attach_or_queue(m, &sched->returning, false, &summons);
    treadle__unlock_and_summon(&summons);
}

bool treadle__try_to_queue(struct machine *m) {
    if (!treadle__spinlock_try(&sched->lock, RANK_SCHED)) {
        return false;
    }
    return_and_unlock(m);
    return true;
}

void treadle__await_turn(struct machine *m) {
    while (load_acquire(&m->request) & QUEUED) {
        treadle__rest_on_note(m, NEVER);
    }
}

void treadle__regain_processor(struct machine *m) {
    sched_lock();
    return_and_unlock(m);
    treadle__await_turn(m);
}
