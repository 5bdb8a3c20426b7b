#include "sched/loan.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/clock.h"
#include "sched/dispatch.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/turns.h"
#include "sched/world.h"

enum { BUSY_CALLS = 64 };

static const int64_t BUSY_SPELL = 100 * TREADLE_US;

NOINLINE struct machine *treadle__enter(enum entry entry) {
    compiler_fence(); /* or callers might reuse an earlier result */
    return enter_first(entry);
}

/* Returns the request once the M has sole use of whatever P it has. */
static uint32_t settle(struct machine *m) {
    bool was_wanted = false;
    for (unsigned attempts = 0;;) {
        uint32_t request = load_acquire(&m->request);
        if (request & FORKED) {
            treadle__refuse_forked_child();
        } else if (request & SEIZING) {
            was_wanted = true;
            atomic_compare_exchange_strong(&m->request, &request, request & ~SEIZING);
        } else if (request & SEIZED) {
            treadle__back_off(&attempts);
        } else if (request & HALTED) {
            treadle__rest_while_halted(m);
        } else if (request & QUEUED) {
            treadle__await_turn(m);
        } else {
            if (was_wanted && m->p) { /* a thief can never seize from one that keeps calling */
                share_everything(m->p);
            }
            return request;
        }
    }
}

static struct machine *heed_yield(struct machine *m, uint32_t request, enum entry entry) {
    struct processor *p = m->p;
    bool stays = entry == ENTRY_STAYING || entry == ENTRY_UNSEEN;
    bool is_current = !p || load_relaxed(&m->asked_at) == load_relaxed(&p->dispatches);
    if (is_current && stays && !(request & FORCED_TO_YIELD)) {
        return m;
    }
    atomic_fetch_and(&m->request, ~(ASKED_TO_YIELD | FORCED_TO_YIELD));
    if (!is_current) {
        return m;
    }
    if (entry == ENTRY_YIELDING) {
        if (p) {
            processor_review_next(p);
        }
    } else if (!p) {
        treadle__regain_processor(m);
    } else if (entry == ENTRY_WAITING && m->thread_locks == 0) {
        treadle__count_preemption(m, false);
        m = treadle__give_way(m);
    } else {
        m->turn_left = 0;
        treadle__hand_off(m, HANDOFF_PREEMPTED);
        treadle__await_turn(m);
    }
    return m;
}

/* A goroutine back from a blocking call often makes a few calls and blocks again. Taking a P for
 * those would only mean another handoff. */
static bool is_busy_without_p(struct machine *m) {
    if (++m->calls_without_p % BUSY_CALLS != 0) {
        return false;
    }
    int64_t before = m->counted_calls_at;
    m->counted_calls_at = treadle__os_now();
    return m->counted_calls_at - before < BUSY_SPELL;
}

NOINLINE struct machine *treadle__enter_slowly(enum entry entry) {
    struct machine *m = treadle__machine();
    if (!load_relaxed(&m->inside)) { /* a thread's first call */
        race_ignore_accesses(true);
        store_relaxed(&m->inside, true);
    }
    if (load_relaxed(&m->request) & MUST_FENCE) {
        full_fence();
    }
    uint32_t request = settle(m);
    if (request & CLOCK_IS_STALE) {
        atomic_fetch_and(&m->request, ~CLOCK_IS_STALE);
        m->last_now = program_now();
        if (m->p) {
            processor_review_next(m->p); /* its stride may date from quicker goroutines */
        }
    }
    if (request & (ASKED_TO_YIELD | FORCED_TO_YIELD)) {
        return heed_yield(m, request, entry);
    }
    if ((request & LACKS_P) && is_busy_without_p(m)) {
        treadle__take_processor_if_idle(m);
    }
    return (request & SEEDED) && entry != ENTRY_UNSEEN ? treadle__replay_step(m, entry) : m;
}

bool treadle__seize(struct machine *m, struct processor *p) {
    if (load_relaxed(&m->inside) || atomic_exchange(&m->has_seizer, true)) {
        return false;
    }
    atomic_fetch_or(&m->request, SEIZING);
    treadle__os_fence_all_threads();

    uint32_t request = atomic_load(&m->request);
    bool won = (request & (SEIZING | LACKS_P)) == SEIZING && !load_acquire(&m->inside) &&
               atomic_compare_exchange_strong(&m->request, &request, request ^ (SEIZING | SEIZED));
    if (won && m->p == p) {
        return true;
    }
    treadle__unseize(m);
    return false;
}

void treadle__unseize(struct machine *m) {
    atomic_fetch_and(&m->request, ~(SEIZING | SEIZED));
    store_release(&m->has_seizer, false);
}
