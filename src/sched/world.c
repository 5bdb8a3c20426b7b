#include "sched/world.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/loan.h"
#include "sched/preempt.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

enum { ATTEMPTS_PER_SIGNAL = 4 };

static const int64_t RETRY_PERIOD = 100 * TREADLE_US;

static _Atomic uint32_t restarts;

void treadle__rest(struct machine *m) {
    store_release(&m->resting, true);
}

void treadle__end_rest(struct machine *m) {
    for (;;) {
        atomic_store(&m->resting, false);
        uint32_t restarts_before = atomic_load(&restarts);
        if (likely(!(atomic_load(&m->request) & HALTED))) {
            return;
        }
        treadle__rest(m);
        treadle__os_futex_wait(&restarts, restarts_before, NEVER);
    }
}

static bool try_to_halt_others(const struct machine *self) {
    sched_lock();
    bool is_first = !load_relaxed(&treadle__sched.world_is_stopped);
    if (is_first) {
        store_relaxed(&treadle__sched.world_is_stopped, true);
        for (struct machine *m = first_worker(); m; m = m->next_worker) {
            atomic_fetch_or(&m->request, m == self ? 0 : HALTED);
        }
    }
    sched_unlock();
    return is_first;
}

void treadle__stop_world(struct machine **m) {
    while (!try_to_halt_others(*m)) {
        treadle__wait_alone(m, (struct wait_terms){"another stop of the world",
                                                   treadle__os_now() + RETRY_PERIOD,
                                                   WAIT_IGNORING_CANCEL});
    }
    /* A signal that finds a worker inside the runtime does nothing, so it is repeated. */
    for (unsigned attempts = 0;; treadle__back_off(&attempts)) {
        bool all_rest = true;
        for (struct machine *other = first_worker(); other; other = other->next_worker) {
            if (other != *m && !atomic_load(&other->resting)) {
                all_rest = false;
                if (attempts % ATTEMPTS_PER_SIGNAL == 0) {
                    treadle__preempt_signal(other);
                }
            }
        }
        if (all_rest) {
            return;
        }
    }
}

void treadle__start_world(void) {
    sched_lock();
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        atomic_fetch_and(&m->request, ~HALTED);
    }
    store_relaxed(&treadle__sched.world_is_stopped, false);
    sched_unlock();
    atomic_fetch_add(&restarts, 1);
    treadle__os_futex_wake(&restarts, INT32_MAX);
}

int treadle_stop_the_world(void (*fn)(void *), void *arg) {
    struct machine *m = treadle__enter(ENTRY_WAITING);
    int error = begin_visit(m);
    if (!error) {
        int errno_before = *m->errno_slot;
        treadle__stop_world(&m);
        fn(arg);
        treadle__start_world();
        *m->errno_slot = errno_before;
        end_visit(m);
    }
    leave(m);
    return error;
}
