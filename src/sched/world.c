#include "sched/world.h"

#include <inttypes.h>

#include "os/clock.h"
#include "os/report.h"
#include "os/thread.h"
#include "sched/inspector.h"
#include "sched/loan.h"
#include "sched/preempt.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"

enum { ATTEMPTS_PER_SIGNAL = 4 };

static _Atomic uint32_t thaws;
static _Atomic int held_up; /* workers that a freeze has made to wait */

static const int64_t TIME_TO_STALL = 50 * TREADLE_MS;
static const int64_t LONG_HALT = 3 * TREADLE_SEC;

static atomic_bool is_probed;      /* from a probe's start until the thaw */
static _Atomic int64_t probe_ends; /* or 0; whoever clears it must thaw the world */

enum { LET_GO = 1, STEP = 2 };

static _Atomic pid_t reader;   /* from a probe's success until the thaw */
static _Atomic uint64_t steps; /* the reader's, and LET_GO; each thaw clears that and is a step */

static bool claim_thaw(int64_t ends) {
    return atomic_compare_exchange_strong(&probe_ends, &ends, 0);
}

static bool is_held(const struct machine *m) {
    return (atomic_load(&m->request) & HALTED) &&
           (load_relaxed(&m->inside) || !(atomic_load(&steps) & LET_GO));
}

static void wake_those_held(int count) {
    atomic_fetch_add(&thaws, 1);
    treadle__os_futex_wake(&thaws, count);
}

static void time_probe(uint32_t thaws_before, int64_t ends) {
    treadle__os_futex_wait(&thaws, thaws_before, ends);
    if (treadle__os_now() >= ends && claim_thaw(ends)) {
        treadle__thaw_world();
    }
}

/* Only one that is seen in a lock, with no step since, is sure not to be reading a stack. */
static void time_reader(uint32_t thaws_before) {
    uint64_t steps_before = atomic_load(&steps);
    pid_t thread = atomic_load(&reader);
    int64_t ends = treadle__os_now() + TIME_TO_STALL;
    treadle__os_futex_wait(&thaws, thaws_before, ends);
    if (thread && treadle__os_now() >= ends && treadle__os_thread_awaits(thread) == AWAITS_LOCK &&
        atomic_compare_exchange_strong(&steps, &steps_before, steps_before | LET_GO)) {
        wake_those_held(INT32_MAX);
    }
}

static void wait_while_held(const struct machine *m) {
    for (uint32_t before = atomic_load(&thaws); is_held(m); before = atomic_load(&thaws)) {
        int64_t ends = atomic_load(&probe_ends);
        if (ends) {
            time_probe(before, ends);
        } else if (!load_relaxed(&m->inside)) {
            time_reader(before);
        } else {
            treadle__os_futex_wait(&thaws, before, NEVER);
        }
    }
}

void treadle__rest(struct machine *m) {
    store_release(&m->resting, true);
}

void treadle__end_rest(struct machine *m) {
    atomic_store(&m->resting, false);
    if (likely(!(atomic_load(&m->request) & HALTED))) {
        return;
    }
    atomic_fetch_add(&held_up, 1);
    while (is_held(m)) {
        treadle__rest(m);
        wait_while_held(m);
        atomic_store(&m->resting, false);
    }
    atomic_fetch_sub(&held_up, 1);
}

struct repose {
    struct machine *m;
    void (*sleep)(void *);
    void *arg;
};

static void take_repose(void *arg) {
    const struct repose *repose = arg;
    treadle__rest(repose->m);
    if (repose->sleep) {
        repose->sleep(repose->arg);
    }
    treadle__end_rest(repose->m);
}

void treadle__rest_during(struct machine *m, void (*sleep)(void *), void *arg) {
    if (!load_relaxed(&m->inside) && atomic_load(&is_probed)) {
        return; /* it may have taken a lock since the probe did */
    }
    treadle__context_expose(&m->exposed, take_repose, &(struct repose){m, sleep, arg});
}

void treadle__rest_while_halted(struct machine *m) {
    if (atomic_load(&m->request) & HALTED) {
        treadle__rest_during(m, NULL, NULL);
    }
}

struct note_wait {
    struct note *note;
    int64_t until;
    bool was_posted;
};

static void wait_for_note(void *arg) {
    struct note_wait *wait = arg;
    wait->was_posted = treadle__note_wait(wait->note, wait->until);
}

bool treadle__rest_on_note(struct machine *m, int64_t until) {
    struct note_wait wait = {.note = &m->note, .until = until};
    treadle__rest_during(m, wait_for_note, &wait);
    return wait.was_posted;
}

/* Those whom the last freeze held up go first, or a series of freezes could starve them. */
static bool try_to_be_freezer(const struct machine *self) {
    sched_lock();
    bool is_first = !load_relaxed(&treadle__sched.world_is_stopped) && atomic_load(&held_up) == 0;
    if (is_first) {
        store_relaxed(&treadle__sched.world_is_stopped, true);
        for (struct machine *m = first_worker(); m; m = m->next_worker) {
            atomic_fetch_or(&m->request, m == self ? 0 : HALTED);
        }
    }
    sched_unlock();
    return is_first;
}

static void back_off(void *attempts) {
    treadle__back_off(attempts);
}

void treadle__freeze_world(struct machine *m) {
    for (unsigned attempts = 0; !try_to_be_freezer(m);) {
        treadle__rest_during(m, back_off, &attempts);
    }
    treadle__os_fence_all_threads();
    for (struct machine *other = first_worker(); other; other = other->next_worker) {
        for (unsigned attempts = 0;
             other != m && load_acquire(&other->inside) && !atomic_load(&other->resting);) {
            treadle__back_off(&attempts);
        }
    }
}

/* Returns whether it is worth waiting for. */
static bool urge_to_halt(struct machine *m, enum halting whom, unsigned attempts) {
    if (whom == HALT_ALL) {
        if (attempts % ATTEMPTS_PER_SIGNAL == 0) { /* one that finds it inside does nothing */
            treadle__preempt_signal(m);
        }
        return true;
    }
    if (attempts == 0) {
        treadle__preempt_after(m, 1);
    }
    return m->cpu_timer >= 0 && treadle__os_thread_state(m->thread_id) != THREAD_BLOCKED;
}

bool treadle__halt_world(const struct machine *m, enum halting whom, int64_t until) {
    for (unsigned attempts = 0;; treadle__back_off(&attempts)) {
        bool is_done = true;
        for (struct machine *other = first_worker(); other; other = other->next_worker) {
            if (other != m && !atomic_load(&other->resting) &&
                urge_to_halt(other, whom, attempts)) {
                is_done = false;
            }
        }
        if (is_done || treadle__os_now() >= until) {
            return is_done;
        }
    }
}

bool treadle__probe_world(struct machine *m, void (*probe)(void *), int64_t patience) {
    int64_t ends = treadle__os_now() + patience;
    atomic_store(&is_probed, true);
    atomic_store(&probe_ends, ends);
    wake_those_held(1);                   /* to keep the time */
    treadle__rest_during(m, probe, NULL); /* or the next freezer would wait for the lock too */
    bool is_in_time = claim_thaw(ends);
    if (is_in_time) {
        atomic_store(&reader, treadle__os_thread_id());
    }
    return is_in_time;
}

bool treadle__halted_stay_for_a_step(void) {
    return !(atomic_fetch_add(&steps, STEP) & LET_GO);
}

void treadle__thaw_world(void) {
    atomic_store(&reader, 0);
    atomic_store(&steps, (atomic_load(&steps) | LET_GO) + 1);
    atomic_store(&is_probed, false);
    sched_lock();
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        atomic_fetch_and(&m->request, ~HALTED);
    }
    store_relaxed(&treadle__sched.world_is_stopped, false);
    sched_unlock();
    wake_those_held(INT32_MAX);
}

static void name_those_not_halted(const struct machine *self) {
    for (const struct machine *m = first_worker(); m; m = m->next_worker) {
        const struct goroutine *g = m != self && !atomic_load(&m->resting) ? peek(&m->g) : NULL;
        if (g) {
            treadle__warn("treadle_stop_the_world is still waiting for goroutine %" PRIu64
                          " %s; SIGURG may be blocked on its thread, or its handler replaced",
                          g->id, treadle__quote_name(g).text);
        }
    }
}

int treadle_stop_the_world(void (*fn)(void *), void *arg) {
    struct machine *m = treadle__enter(ENTRY_WAITING);
    int error = begin_visit(m);
    if (!error) {
        int errno_before = *m->errno_slot;
        treadle__freeze_world(m);
        if (!treadle__halt_world(m, HALT_ALL, treadle__os_now() + LONG_HALT)) {
            name_those_not_halted(m);
            treadle__halt_world(m, HALT_ALL, NEVER);
        }
        fn(arg);
        treadle__thaw_world();
        *m->errno_slot = errno_before;
        end_visit(m);
    }
    leave(m);
    return error;
}
