#include "sched/spate.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/global.h"
#include "sched/loan.h"

enum { PRESUMED_BLOCKS = 15, PS_TO_LOOK_AT = 4 };

static const int64_t LONGEST_GAP = 500 * TREADLE_US;

/* Only hints, so races on them do no harm. */
static struct {
    alignas(CACHE_LINE) _Atomic int64_t handed_off_at;
    atomic_bool is_on;
} spate;

static bool follows_closely(int64_t now) {
    return now - load_relaxed(&spate.handed_off_at) < LONGEST_GAP;
}

void treadle__spate_note_handoff(int64_t now) {
    store_relaxed(&spate.is_on, follows_closely(now));
    store_relaxed(&spate.handed_off_at, now);
}

bool treadle__is_spate(int64_t now) {
    return load_relaxed(&spate.is_on) && follows_closely(now);
}

static bool is_off_cpu(const struct machine *m) {
    int64_t before = treadle__os_cpu_time(m->cpu_clock);
    return treadle__os_cpu_time(m->cpu_clock) == before;
}

/* The M is seized. */
static bool confirm_blocked(struct machine *m) {
    if (machine_is_announced(m)) {
        return true;
    }
    if (m->g->presumed_blocks > 0) {
        m->g->presumed_blocks--;
        return true;
    }
    /* In this order: one that has entered meanwhile is asleep only because it is seized. */
    bool is_blocked =
        treadle__os_thread_state(m->thread_id) == THREAD_BLOCKED && !load_acquire(&m->inside);
    m->g->presumed_blocks = is_blocked ? PRESUMED_BLOCKS : 0;
    return is_blocked;
}

bool treadle__take_on_suspicion(struct processor *p, enum handoff why, int64_t now) {
    struct machine *m = load_acquire(&p->m);
    if (!m || load_relaxed(&m->inside) || load_relaxed(&m->resting) ||
        !(processor_has_work(p) || global_has_work() || machines_await_turns()) || !is_off_cpu(m) ||
        !treadle__seize(m, p)) {
        return false;
    }
    bool is_blocked = confirm_blocked(m);
    if (is_blocked) {
        treadle__dispossess(m, why);
        store_relaxed(&spate.handed_off_at, now);
    } else {
        store_relaxed(&spate.is_on, false);
    }
    treadle__unseize(m);
    return is_blocked;
}

bool treadle__relieve_blocked(struct machine *m) {
    if (load_relaxed(&treadle__sched.neglected_count) > 0) {
        return false; /* this thread may have been made for that P */
    }
    if (!load_relaxed(&spate.is_on) || line_length(&treadle__sched.preempted) > 0) {
        return false; /* sysmon must first see whether those hold the lock that blocks the others */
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
