/* An M without work gives up its P, but sleeps beside it as its keeper, until the P's first timer.
 * One sleeper waits in the poller, and the rest on their notes. An M with no P to keep is a spare.
 *
 * No wake-up is lost:
 *
 *   producer:  publish work;                    fence;  if (a P is idle and no M spins) wake one
 *   sleeper:   make the P idle, stop spinning;  fence;  if (work is visible) do the same
 *
 * An M that stops spinning because it has found work looks again in the same way, since producers
 * relied on it. `runnext`, and a ring that is not empty, are filled without the fence. Their own P
 * runs them soon, and if that P is held up, sysmon repeats the announcement.
 *
 * Goroutines that hand a value to and fro would wake an M for nothing at each step. So a spinner
 * that saw such Ps becomes the napper: it sleeps only briefly, and ordinary wakes wait for it. */
#include "sched/idle.h"

#include "os/clock.h"
#include "sched/events.h"
#include "sched/global.h"
#include "sched/poller.h"
#include "sched/ready.h"
#include "sched/sysmon.h"
#include "sched/threads.h"
#include "sched/turns.h"
#include "sched/worker.h"
#include "sched/world.h"

static const int64_t MOMENTS = 100 * TREADLE_US;
static const int64_t LONG_BUSY_SPELL = 100 * TREADLE_US;

static const int64_t NUDGE_AFTER = 200 * TREADLE_US;

static struct scheduler *const sched = &treadle__sched;

void treadle__unlock_and_summon(struct summons *summons) {
    sched_unlock();
    if (summons->is_polling) {
        treadle__poller_interrupt();
    } else if (summons->m) {
        treadle__note_post(&summons->m->note);
    }
    if (summons->for_sysmon) {
        treadle__sysmon_wake();
    }
    if (summons->for_threads) {
        treadle__threads_wanted();
    }
    *summons = (struct summons){0};
}

void treadle__attach(struct machine *m, struct processor *p, struct summons *summons) {
    add_unshared(&p->dispatches, 1); /* so that sysmon starts afresh */
    processor_review_next(p);
    store_relaxed(&p->state, P_RUNNING);
    store_release(&p->m, m); /* sysmon and thieves read its record without the lock */
    m->p = p;
    m->lent = NULL;
    m->bias_tag = (uint16_t)(BIASED | (unsigned)p->id);
    if (is_tracing() && m->g) {
        treadle__record_run(p, m, m->g);
    }
    if (m != treadle__machine()) {
        summons->m = m;
        summons->is_polling = m->polling;
    }
    /* Last, since a queued M may go ahead at once. */
    atomic_fetch_and(&m->request, ~(LACKS_P | QUEUED | ASKED_TO_YIELD | FORCED_TO_YIELD));
}

void treadle__detach(struct machine *m) {
    if (is_tracing() && m->g) {
        treadle__record_loss_of_p(m);
    }
    store_relaxed(&m->p->m, NULL);
    m->p = NULL;
    m->bias_tag = NO_BIAS_TAG;
    atomic_fetch_or(&m->request, LACKS_P);
}

void treadle__add_idle_processor(struct processor *p) {
    store_relaxed(&p->state, P_IDLE);
    list_push_back(&sched->idle, &p->link);
    add_unshared(&sched->idle_count, 1);
}

/* Returns its keeper, if it had one. */
static struct machine *end_idleness(struct processor *p, struct summons *summons) {
    list_remove(&sched->idle, &p->link);
    add_unshared(&sched->idle_count, -1);
    store_relaxed(&p->keeper_wakes_at, NEVER);
    summons->for_sysmon |= sched->sysmon_is_asleep;
    sched->sysmon_is_asleep = false;
    struct machine *keeper = p->keeper;
    if (keeper) {
        p->keeper = NULL;
        keeper->kept = NULL;
    }
    return keeper;
}

void treadle__remove_idle_processor(struct processor *p, struct summons *summons) {
    if (load_relaxed(&p->state) == P_NEGLECTED) {
        list_remove(&sched->neglected, &p->link);
        add_unshared(&sched->neglected_count, -1);
    } else {
        struct machine *keeper = end_idleness(p, summons);
        if (keeper) {
            line_join(&sched->spares, keeper, !keeper->polling);
        }
    }
    store_relaxed(&p->state, P_RUNNING);
}

static struct processor *first_processor(const struct list *list) {
    struct link *first = list_first(list);
    return first ? container_of(first, struct processor, link) : NULL;
}

struct processor *treadle__take_idle_processor(struct summons *summons) {
    struct processor *p = first_processor(&sched->neglected);
    p = p ? p : first_processor(&sched->idle);
    if (p) {
        treadle__remove_idle_processor(p, summons);
    }
    return p;
}

/* So that no M sleeps while a P is neglected: another thread may never come. */
static struct machine *dismiss_a_keeper(struct summons *summons) {
    for (struct link *link = list_first(&sched->idle); link; link = list_next(&sched->idle, link)) {
        struct processor *p = container_of(link, struct processor, link);
        if (p->keeper) {
            struct machine *keeper = p->keeper;
            p->keeper = NULL;
            keeper->kept = NULL;
            store_relaxed(&p->keeper_wakes_at, NEVER);
            summons->for_sysmon = true; /* its timers have no keeper */
            return keeper;
        }
    }
    return NULL;
}

bool treadle__staff(struct processor *p, struct summons *summons) {
    struct machine *spare = line_pop(&sched->spares);
    spare = spare ? spare : dismiss_a_keeper(summons);
    if (spare) {
        treadle__attach(spare, p, summons);
    }
    summons->for_threads |= line_length(&sched->spares) < SPARE_THREADS;
    return spare;
}

void treadle__neglect(struct processor *p, struct summons *summons) {
    store_relaxed(&p->state, P_NEGLECTED);
    list_push_back(&sched->neglected, &p->link);
    add_unshared(&sched->neglected_count, 1);
    summons->for_threads = true;
}

void treadle__start_spinning(struct machine *m) {
    m->spinning = true;
    atomic_fetch_add(&sched->lookouts, 1);
}

NOINLINE void treadle__wake_processor(void) {
    struct summons summons = {0};
    sched_lock();
    struct processor *p = first_processor(&sched->idle);
    if (p && (load_relaxed(&sched->lookouts) & SPINNERS) == 0) {
        struct machine *keeper = end_idleness(p, &summons);
        if (keeper) {
            treadle__attach(keeper, p, &summons);
        } else if (!treadle__staff(p, &summons)) {
            treadle__neglect(p, &summons);
        }
        if (load_relaxed(&p->m)) {
            treadle__start_spinning(load_relaxed(&p->m));
        }
    }
    treadle__unlock_and_summon(&summons);
}

static void announce_visible_work(void) {
    full_fence();
    unsigned lookouts = load_relaxed(&sched->lookouts);
    if (load_relaxed(&sched->idle_count) == 0 || (lookouts & SPINNERS)) {
        return;
    }
    bool found = global_has_work();
    for (int id = 0, count = processors_allocated(); id < count && !found; id++) {
        const struct processor *p = sched->processors[id];
        found = lookouts ? ring_length(&p->ring) >= LONG_RING : processor_has_work(p);
    }
    if (found) {
        treadle__wake_processor();
    }
}

void treadle__stop_spinning(struct machine *m) {
    m->spinning = false;
    atomic_fetch_sub(&sched->lookouts, 1);
    announce_visible_work();
}

/* sysmon fires the timers of a P that a preempted goroutine has. But the kernel may leave it
 * waiting behind that goroutine, and chooses again only at its next tick or the next wake-up. So
 * the M that gave the P away wakes if a timer is late. Otherwise it is summoned first, and this
 * costs nothing.
 */
static int64_t time_to_nudge(struct machine *m) {
    const struct processor *p = m->lent;
    if (!p || load_relaxed(&p->turn_dispatch) != load_relaxed(&p->dispatches)) {
        m->lent = NULL;
        return NEVER;
    }
    int64_t due = urgent_length() > 0 ? 0 : load_relaxed(&p->timers.earliest);
    return due >= NEVER - NUDGE_AFTER ? NEVER : max_i64(due, treadle__os_now()) + NUDGE_AFTER;
}

/* Under the lock. Returns when the M must wake by itself. */
static int64_t lie_down(struct machine *m, const struct idleness *idleness, int64_t now) {
    struct processor *p = m->p;
    m->polling = !load_relaxed(&sched->poller) && treadle__poller_is_in_use();
    if (m->polling) {
        store_relaxed(&sched->poller, m);
    }
    if (!p) {
        line_join(&sched->spares, m, !m->polling);
        return time_to_nudge(m);
    }

    treadle__detach(m);
    treadle__add_idle_processor(p);
    if (!m->polling) { /* which is the last to be disturbed */
        store_relaxed(&sched->idle.first, &p->link);
    }
    p->keeper = m;
    m->kept = p;
    int64_t until = load_relaxed(&p->timers.earliest);
    if (idleness->nap && !sched->napper) {
        sched->napper = m;
        atomic_fetch_add(&sched->lookouts, NAPPER);
        until = min_i64(until, now + idleness->nap);
    }
    store_relaxed(&p->keeper_wakes_at, until);
    return until;
}

/* Under the lock. It ends with a P if it was given one, or wants one and one is free. */
static void get_up(struct machine *m, bool wants_processor, struct summons *summons) {
    struct processor *kept = m->kept;
    if (kept) {
        end_idleness(kept, summons);
        treadle__attach(m, kept, summons);
    } else if (!m->p) {
        line_leave(&sched->spares, m);
        struct processor *p = wants_processor ? treadle__take_idle_processor(summons) : NULL;
        if (p) {
            treadle__attach(m, p, summons);
        }
    }
    if (m->polling) {
        m->polling = false;
        store_relaxed(&sched->poller, NULL);
    }
}

/* Called under the lock, which it releases. */
static void sleep_once(struct machine *m, struct idleness *idleness) {
    int64_t began = m->last_now;
    bool was_spinning = m->spinning;
    m->spinning = false;
    int64_t until = lie_down(m, idleness, began);
    bool polls = m->polling;
    bool naps = sched->napper == m;
    if (was_spinning) {
        atomic_fetch_sub(&sched->lookouts, 1);
    }
    sched_unlock();
    announce_visible_work();

    struct poll_events found;
    found.count = 0;
    treadle__rest(m);
    int64_t now = began;
    if (load_relaxed(&m->request) & LACKS_P) { /* or it has just summoned itself */
        now = polls ? treadle__poller_sleep(&found, until) : treadle__worker_sleep(m, until);
    }
    treadle__end_rest(m);

    struct summons summons = {0};
    sched_lock();
    bool was_summoned = m->p;
    get_up(m, polls || naps, &summons);
    if (naps) {
        if (m->p && !m->spinning) {
            treadle__start_spinning(m);
        }
        sched->napper = NULL;
        atomic_fetch_sub(&sched->lookouts, NAPPER);
    }
    treadle__unlock_and_summon(&summons);

    bool was_long_busy = began - idleness->woke_at > LONG_BUSY_SPELL;
    idleness->woke_at = now;
    idleness->has_napped = naps && !was_summoned;
    idleness->was_needed_soon = was_summoned && now - began < MOMENTS;
    if (m->p) {
        m->p->reviewed_at = now;
    }
    if (found.count > 0) {
        struct queue woken = {0};
        treadle__poller_deliver(m, &found, &woken);
        treadle__ready_events(m, &woken, false);
        if (was_long_busy) { /* as it will be again, so let another M watch the poller */
            announce_work(false);
        }
    }
}

bool treadle__idle(struct machine *m, struct idleness *idleness) {
    do {
        struct summons summons = {0};
        sched_lock();
        if (load_relaxed(&sched->phase) == PHASE_ENDING) {
            sched_unlock();
            return false;
        }
        if (m->p && (processor_is_surplus(m->p) || machines_await_turns())) {
            sched_unlock(); /* they came after its review, when no P was idle */
        } else if (!list_is_empty(&sched->neglected)) {
            if (m->p) {
                struct processor *p = m->p;
                treadle__detach(m);
                treadle__add_idle_processor(p);
                summons.for_sysmon = true; /* its timers have no keeper */
            }
            treadle__attach(m, treadle__take_idle_processor(&summons), &summons);
            treadle__unlock_and_summon(&summons);
        } else {
            sleep_once(m, idleness);
        }
    } while (!m->p);
    return true;
}

void treadle__wake_all_workers(void) {
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        treadle__note_post(&m->note);
    }
    treadle__poller_interrupt();
}
