/*   OFF --first visit--> RUNNING --shutdown, nothing seems left--> CLOSING --> ENDING --> OFF
 *                           ^-------------- something was ------------'
 *
 *   visitor:   visitors++;       fence;  if (phase != RUNNING) visitors--, and take `lifecycle`
 *   shutdown:  phase = CLOSING;  fence;  if (visitors or goroutines) phase = RUNNING
 *
 * Only plain threads start or end the runtime, under `lifecycle`, so they may block. */
#include "sched/runtime.h"

#include <string.h>
#include <treadle/goroutine.h>

#include "mem/guard.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/report.h"
#include "os/sanitizer.h"
#include "os/thread.h"
#include "sched/clock.h"
#include "sched/collector.h"
#include "sched/global.h"
#include "sched/inspector.h"
#include "sched/loan.h"
#include "sched/overflow.h"
#include "sched/poller.h"
#include "sched/preempt.h"
#include "sched/procs.h"
#include "sched/replay.h"
#include "sched/roots.h"
#include "sched/scheduler.h"
#include "sched/settings.h"
#include "sched/sleepers.h"
#include "sched/sysmon.h"
#include "sched/threads.h"
#include "sched/worker.h"

static const int64_t FIRST_CHECK = 20 * TREADLE_US;
static const int64_t LONGEST_CHECK = 5 * TREADLE_MS;

struct scheduler treadle__sched;

static struct scheduler *const sched = &treadle__sched;

static pthread_mutex_t lifecycle = PTHREAD_MUTEX_INITIALIZER;
static bool is_forked_child;
static struct shutdown_hook *_Atomic hooks;
static struct { alignas(CACHE_LINE) _Atomic int count; } visitors;
static _Atomic int looks;

static bool is_starting_or_ending(void) {
    return pthread_mutex_trylock(&lifecycle) != 0 || pthread_mutex_unlock(&lifecycle) != 0;
}

static void on_fork_in_child(void) {
    if (load_relaxed(&sched->phase) != PHASE_OFF || is_starting_or_ending()) {
        is_forked_child = true;
        store_relaxed(&sched->phase, PHASE_CLOSING);
        atomic_fetch_or(&treadle__machine()->request, FORKED);
    }
}

bool treadle__is_forked_child(void) {
    return is_forked_child;
}

void treadle__refuse_forked_child(void) {
    treadle__fatal("a child of fork called Treadle, whose threads stayed in the parent");
}

static void prepare_process(void) {
    treadle__os_on_fork_in_child(on_fork_in_child);
    treadle__show_roots_at_exit();
}

static void lock_lifecycle(void) {
    if (is_forked_child) {
        treadle__refuse_forked_child();
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    pthread_mutex_lock(&lifecycle);
    race_ignore_accesses(true);
}

static void unlock_lifecycle(void) {
    race_ignore_accesses(false);
    pthread_mutex_unlock(&lifecycle);
}

static void run_shutdown_hooks(void) {
    for (struct shutdown_hook *hook = atomic_exchange(&hooks, NULL); hook; hook = hook->next) {
        atomic_store(&hook->is_registered, false);
        hook->run();
    }
}

/* Undoes any part of a start. */
static void end_runtime(void) {
    treadle__replay_end();
    sched_lock();
    atomic_store(&sched->phase, PHASE_ENDING);
    sched_unlock();
    add_unshared(&sched->shutdowns, 1);
    treadle__sysmon_stop();
    treadle__threads_stop();
    for (unsigned attempts = 0; atomic_load(&visitors.count) > 0 || atomic_load(&looks) > 0;) {
        treadle__back_off(&attempts); /* a waker may outlast the goroutine that it woke */
    }
    run_shutdown_hooks();
    treadle__inspect_end();

    treadle__poller_close();
    treadle__preempt_uninstall();
    treadle__overflow_uninstall();
    treadle__procs_free();
    treadle__workers_free();
    if (sched->shared_timers) {
        treadle__os_unmap(sched->shared_timers, sizeof *sched->shared_timers);
    }
    treadle__stacks_release_all();
    treadle__spans_release_all();
    atomic_store(&sched->phase, PHASE_OFF);
}

/* The lock stays as it is: a thread that revokes a latch's bias may take it at any time. */
static void reset_scheduler(void) {
    memset(&sched->idle, 0, sizeof sched->idle);
    memset(&sched->neglected, 0, sizeof sched->neglected);
    memset(&sched->spares, 0, sizeof sched->spares);
    memset(&treadle__global, 0, sizeof treadle__global); /* or a seed would not repeat */
    sched->napper = NULL;
    sched->sysmon_is_asleep = false;
    store_relaxed(&sched->poller, NULL);
    store_relaxed(&sched->idle_count, 0);
    store_relaxed(&sched->neglected_count, 0);
    store_relaxed(&sched->lacked_worker, false);
    store_relaxed(&sched->lookouts, 0);
    store_relaxed(&sched->launched, 0);
    store_relaxed(&sched->ended, 0);
}

static void choose_guards(void) {
    bool has_regions = treadle__settings.guard != GUARD_MPROTECT && !treadle__is_under_valgrind() &&
                       treadle__os_has_guard_regions();
    if (treadle__settings.guard == GUARD_MADVISE && !has_regions) {
        treadle__refuse("TREADLE_DEBUG: guard=madvise needs Linux 6.13 or later");
    }
    treadle__guards_init(has_regions, sched->can_fence_all_threads);
}

static int start_runtime(void) {
    treadle__settings_load();
    treadle__replay_begin();
    treadle__collector_runtime_begin();
    reset_scheduler();
    sched->can_fence_all_threads = treadle__os_enable_fence_all_threads();
    choose_guards();
    treadle__overflow_install();
    treadle__preempt_install();

    sched->shared_timers = treadle__os_map(sizeof *sched->shared_timers);
    int error = sched->shared_timers ? treadle__procs_start() : -ENOMEM;
    if (!error) {
        treadle__timers_init(sched->shared_timers);
        error = treadle__threads_start();
    }
    if (!error) {
        error = treadle__sysmon_start();
    }
    if (!error) {
        error = treadle__inspect_begin();
    }
    if (error) {
        end_runtime();
    } else {
        atomic_store(&sched->phase, PHASE_RUNNING);
    }
    return error;
}

void treadle__visit_to_wake(struct machine *m) {
    if (!m->is_worker && m->visits++ == 0) {
        atomic_fetch_add(&visitors.count, 1);
        if (is_replaying()) {
            treadle__replay_notice_thread(m);
        }
    }
}

void treadle__end_visit_from_outside(struct machine *m) {
    if (--m->visits == 0) {
        atomic_fetch_sub(&visitors.count, 1);
    }
}

bool treadle__begin_look(void) {
    atomic_fetch_add(&looks, 1);
    bool is_in_time = !runtime_is_ending();
    if (!is_in_time) {
        treadle__end_look();
    }
    return is_in_time;
}

void treadle__end_look(void) {
    atomic_fetch_sub(&looks, 1);
}

/* The holder of `lifecycle` may be waiting for this thread to end. */
static int visit_from_ending_worker(struct machine *m) {
    for (unsigned attempts = 0;; treadle__back_off(&attempts)) {
        treadle__visit_to_wake(m);
        enum phase phase = atomic_load(&sched->phase);
        if (phase == PHASE_RUNNING) {
            return 0;
        }
        treadle__end_visit_from_outside(m);
        if (phase != PHASE_CLOSING) {
            return -ESHUTDOWN;
        }
    }
}

int treadle__visit_from_outside(struct machine *m, bool may_start) {
    treadle__visit_to_wake(m);
    enum phase phase = atomic_load(&sched->phase);
    if (phase == PHASE_RUNNING || m->visits > 1) {
        return 0;
    }
    treadle__end_visit_from_outside(m);
    if (!may_start && phase != PHASE_CLOSING) {
        return -ESRCH;
    }

    if (m->was_worker) {
        return visit_from_ending_worker(m);
    }

    int errno_before = errno;
    lock_lifecycle();
    int error = 0;
    if (atomic_load(&sched->phase) == PHASE_OFF) {
        error = may_start ? start_runtime() : -ESRCH;
    }
    if (!error) {
        treadle__visit_to_wake(m);
    }
    unlock_lifecycle();
    errno = errno_before;
    return error;
}

void treadle__on_shutdown(struct shutdown_hook *hook) {
    if (!load_relaxed(&hook->is_registered) && !atomic_exchange(&hook->is_registered, true)) {
        hook->next = atomic_load(&hooks);
        while (!atomic_compare_exchange_weak(&hooks, &hook->next, hook)) {
        }
    }
}

/* Ends are counted first. Each one seen brings into view its own launch, and those that it made. */
static bool is_deserted(void) {
    bool has_visitors = atomic_load(&visitors.count) > 0;
    uint64_t ended = atomic_load(&sched->ended);
    for (int id = 0; id < processors_allocated(); id++) {
        ended += load_acquire(&sched->processors[id]->ended);
    }
    uint64_t launched = atomic_load(&sched->launched);
    for (int id = 0; id < processors_allocated(); id++) {
        launched += load_relaxed(&sched->processors[id]->launched);
    }
    return !has_visitors && launched == ended;
}

static void for_each_wheel(struct machine *m, void (*visit)(struct machine *, struct timers *)) {
    visit(m, sched->shared_timers);
    for (int id = 0; id < processors_allocated(); id++) {
        visit(m, &sched->processors[id]->timers);
    }
}

/* A callback that was under way may have launched a goroutine. */
static void await_callbacks(struct machine *m, struct timers *timers) {
    latch_acquire(m, &timers->latch, RANK_TIMERS);
    latch_release(m, &timers->latch, RANK_TIMERS);
}

/* A worker counts an end before it leaves that stack. Once the runtime is ending, a collector no
 * longer freezes it, and so could not tell which stack to scan. */
static void await_own_stacks(void) {
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        for (unsigned attempts = 0; load_acquire(&m->context);) {
            treadle__back_off(&attempts);
        }
    }
}

/* The destructors of a thread that has already ended may be waiting for a timer. In a sealed run
 * they are not, and how long they take must not change it. */
static bool have_destructors_finished(void) {
    return is_sealed_replay() || treadle__workers_join_dead();
}

static bool try_to_close(struct machine *m) {
    atomic_store(&sched->phase, PHASE_CLOSING);
    for_each_wheel(m, await_callbacks);
    if (!is_deserted() || !have_destructors_finished()) {
        atomic_store(&sched->phase, PHASE_RUNNING);
        return false;
    }
    for_each_wheel(m, treadle__timers_abandon);
    await_own_stacks();
    return true;
}

static bool try_to_shut_down(struct machine *m) {
    lock_lifecycle();
    if (atomic_load(&sched->phase) == PHASE_RUNNING && is_deserted() && try_to_close(m)) {
        race_acquire(&sched->ended);
        end_runtime();
    }
    bool is_off = atomic_load(&sched->phase) == PHASE_OFF;
    unlock_lifecycle();
    return is_off;
}

int treadle_shutdown(treadle_deadline deadline) {
    struct machine *m = treadle__machine();
    if (m->is_worker || m->was_worker) {
        return -EDEADLK;
    }
    int errno_before = errno;
    int error = 0;
    for (int64_t pause = FIRST_CHECK; !error && !try_to_shut_down(m);) {
        int64_t left = max_i64(deadline.ns, 0) - program_now();
        if (left <= 0) {
            error = -ETIMEDOUT;
            treadle__inspect_failed_shutdown();
        } else if (!is_replaying() || !treadle__replay_await_last_goroutine(deadline.ns)) {
            if (deadline.ns == NEVER && pause == LONGEST_CHECK) {
                treadle__check_shutdown_for_deadlock(m);
            }
            treadle__os_sleep(min_i64(pause, left));
            pause = min_i64(pause + pause / 4, LONGEST_CHECK);
        }
    }
    errno = errno_before;
    return error;
}
