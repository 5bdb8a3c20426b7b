#include "sched/spate.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/global.h"

enum { HANDOFFS_PER_CHECK = 8, PS_TO_LOOK_AT = 4 };

static const int64_t LONGEST_GAP = 500 * TREADLE_US;

/* Only hints, so races on them do no harm. */
static struct {
    alignas(CACHE_LINE) _Atomic int64_t handed_off_at;
    _Atomic int trust; /* handoffs until the next check; none if there is no spate */
} spate;

static bool follows_closely(int64_t now) {
    return now - load_relaxed(&spate.handed_off_at) < LONGEST_GAP;
}

void treadle__spate_note_handoff(int64_t now) {
    store_relaxed(&spate.trust, follows_closely(now) ? HANDOFFS_PER_CHECK : 0);
    store_relaxed(&spate.handed_off_at, now);
}

bool treadle__is_spate(int64_t now) {
    return load_relaxed(&spate.trust) > 0 && follows_closely(now);
}

static bool is_off_cpu(const struct machine *m) {
    int64_t before = treadle__os_cpu_time(m->cpu_clock);
    return treadle__os_cpu_time(m->cpu_clock) == before;
}

bool treadle__take_on_suspicion(struct processor *p, enum handoff why, int64_t now) {
    uint32_t dispatch = load_relaxed(&p->dispatches);
    struct machine *m = load_acquire(&p->m);
    if (!m || load_relaxed(&m->inside) || load_relaxed(&m->resting) ||
        !(processor_has_work(p) || global_has_work() || machines_await_turns()) || !is_off_cpu(m)) {
        return false;
    }
    int trust = load_relaxed(&spate.trust) - 1;
    if (trust <= 0) {
        trust = treadle__os_thread_state(m->thread_id) == THREAD_BLOCKED ? HANDOFFS_PER_CHECK : 0;
    }
    store_relaxed(&spate.trust, trust);
    store_relaxed(&spate.handed_off_at, now);
    return trust > 0 && treadle__retake_from(m, p, dispatch, why, 0);
}

bool treadle__relieve_blocked(struct machine *m) {
    if (load_relaxed(&spate.trust) == 0) {
        return false;
    }
    int64_t now = treadle__os_now();
    uint32_t count = (uint32_t)processors_allocated();
    uint32_t first = random_below(m, count);
    for (uint32_t i = 0; i < count && i < PS_TO_LOOK_AT && treadle__is_spate(now); i++) {
        struct processor *p = treadle__sched.processors[(first + i) % count];
        if (treadle__take_on_suspicion(p, HANDOFF_TO_CALLER, now)) {
            return true;
        }
    }
    return false;
}
