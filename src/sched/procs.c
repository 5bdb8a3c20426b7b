#include "sched/procs.h"

#include "os/clock.h"
#include "os/cpus.h"
#include "os/memory.h"
#include "sched/clock.h"
#include "sched/events.h"
#include "sched/loan.h"
#include "sched/replay.h"
#include "sched/runtime.h"
#include "sched/settings.h"
#include "sched/sysmon.h"
#include "sched/turns.h"
#include "sched/wait.h"

static const int64_t FOLLOW_PERIOD = TREADLE_SEC;
static const int64_t RETIREMENT_CHECK = 50 * TREADLE_US;

static struct scheduler *const sched = &treadle__sched;

static atomic_bool is_set;  /* by the user; written under the scheduler's lock */
static int64_t followed_at; /* sysmon's */

/* With a seed there is one P. Programs that size their work by the count are shown this instead. */
enum { DEFAULT_SHOWN_PROCS = 4 };
static _Atomic int shown_procs;

/* A quota is an average: with one P, a program could not use the bursts that it allows. */
static int default_procs(void) {
    int cpus = treadle__os_count_cpus();
    int quota = treadle__os_cpu_quota("");
    return (int)min_i64(quota > 0 ? min_i64(cpus, max_i64(quota, 2)) : cpus, TREADLE_MAX_PROCS);
}

static bool allocate(int count) {
    for (int id; (id = processors_allocated()) < count;) {
        struct processor *p = treadle__os_map(sizeof *p);
        if (!p) {
            return false;
        }
        p->id = (uint16_t)id;
        store_relaxed(&p->keeper_wakes_at, NEVER);
        store_relaxed(&p->turn_dispatch, UINT32_MAX);
        treadle__timers_init(&p->timers);
        sched_lock();
        bool is_first = processors_allocated() == id;
        if (is_first) {
            sched->processors[id] = p;
            store_release(&sched->allocated, id + 1);
        }
        sched_unlock();
        if (!is_first) {
            treadle__os_unmap(p, sizeof *p);
        }
    }
    return true;
}

/* Revives a dead P that is needed, or retires a surplus one that nobody holds. */
static void reconcile(struct processor *p, int64_t now) {
    struct summons summons = {0};
    sched_lock();
    enum processor_state state = load_relaxed(&p->state);
    if (processor_is_surplus(p) && (state == P_IDLE || state == P_NEGLECTED)) {
        treadle__remove_idle_processor(p, &summons);
        treadle__place(p, now, &summons);
    } else if (!processor_is_surplus(p) && state == P_DEAD) {
        treadle__place(p, now, &summons);
    }
    treadle__unlock_and_summon(&summons);
}

/* Returns the previous number. */
static int resize(int count, bool by_user) {
    if (!allocate(count)) {
        return -ENOMEM;
    }
    sched_lock();
    int before = load_relaxed(&sched->procs);
    if (by_user || !load_relaxed(&is_set)) {
        store_relaxed(&is_set, by_user);
        store_relaxed(&sched->procs, count);
    }
    sched_unlock();
    int64_t now = treadle__os_now();
    for (int id = 0; id < processors_allocated(); id++) {
        reconcile(sched->processors[id], now);
    }
    if (before > 0) {
        announce_work(true);
        treadle__sysmon_wake();
    }
    return before;
}

int treadle__procs_start(void) {
    bool by_user = treadle__settings.procs > 0;
    store_relaxed(&is_set, false);
    followed_at = treadle__os_now();
    (void)treadle__os_count_cpus();
    if (is_replaying()) {
        store_relaxed(&shown_procs, by_user ? (int)treadle__settings.procs : DEFAULT_SHOWN_PROCS);
        return resize(1, true);
    }
    return resize(by_user ? (int)treadle__settings.procs : default_procs(), by_user);
}

void treadle__follow_cpus(int64_t now) {
    if (now - followed_at < FOLLOW_PERIOD) {
        return;
    }
    followed_at = now;
    if (load_relaxed(&is_set)) {
        (void)treadle__os_count_cpus(); /* which decides whether spinning can pay */
        return;
    }
    int count = default_procs();
    if (count != load_relaxed(&sched->procs)) {
        (void)resize(count, false);
    }
}

void treadle__procs_free(void) {
    sched_lock();
    int count = processors_allocated();
    store_relaxed(&sched->allocated, 0);
    store_relaxed(&sched->procs, 0);
    sched_unlock();
    for (int id = 0; id < count; id++) {
        treadle__events_free(&sched->processors[id]->events);
        treadle__os_unmap(sched->processors[id], sizeof(struct processor));
    }
}

int treadle_procs(void) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    int count = 0;
    if (begin_visit(m) == 0) {
        count = load_relaxed(is_replaying() ? &shown_procs : &sched->procs);
        end_visit(m);
    } else {
        count = treadle__settings.procs > 0 ? (int)treadle__settings.procs : default_procs();
    }
    leave(m);
    return count;
}

bool treadle__has_surplus(void) {
    for (int id = load_relaxed(&sched->procs); id < processors_allocated(); id++) {
        if (load_acquire(&sched->processors[id]->state) != P_DEAD) {
            return true;
        }
    }
    return false;
}

int treadle_set_procs(int n) {
    if (n < 1 || n > TREADLE_MAX_PROCS) {
        return -EINVAL;
    }
    struct machine *m = treadle__enter(ENTRY_WAITING);
    int result = begin_visit(m);
    if (result == 0) {
        result = is_replaying() ? atomic_exchange(&shown_procs, n) : resize(n, true);
        while (treadle__has_surplus()) {
            treadle__wait_alone(&m, (struct wait_terms){"surplus Ps to retire",
                                                        program_now() + RETIREMENT_CHECK,
                                                        WAIT_IGNORING_CANCEL});
        }
        end_visit(m);
    }
    leave(m);
    return result;
}
