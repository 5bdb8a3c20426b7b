/* A plain thread whose wait lasts joins a list, and cannot go on without the list's lock. Every
 * deadlock includes the main thread, so that one looks for it, less often as its wait goes on.
 *
 * It holds the lock, and finds, in this order:
 *
 *   1. every P idle, every worker and sysmon asleep, and no timer
 *   2. no thread in the process but the runtime's and those in the list
 *   3. the same as in 1, and no dispatch since
 *   4. each of those threads, and each goroutine, in a wait that only another could end
 *   5. the same as in 3
 *
 * A goroutine needs a dispatch to go on, so none ran from 1 to 5, and none made a thread. Whatever
 * other threads did was done by 2. A timer that they set shows in 3, or has fired and shows in 4,
 * with the rest. */
#include "sched/sleepers.h"

#include "os/clock.h"
#include "os/thread.h"
#include "sched/clock.h"
#include "sched/collector.h"
#include "sched/inspector.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"
#include "sched/service.h"
#include "sched/worker.h"

static const int64_t LONG_WAIT = 20 * TREADLE_MS;
static const int64_t FIRST_CHECK = 100 * TREADLE_MS;
static const int64_t LONGEST_CHECK = 2 * TREADLE_SEC;

static struct scheduler *const sched = &treadle__sched;

static struct {
    struct spinlock lock;
    struct list list;
    atomic_bool expects_signals;
} sleepers;

static void lock_sleepers(void) {
    spinlock_acquire(&sleepers.lock, RANK_SLEEPERS);
}

static void unlock_sleepers(void) {
    spinlock_release(&sleepers.lock, RANK_SLEEPERS);
}

void treadle__expect_signals(bool expected) {
    atomic_store(&sleepers.expects_signals, expected);
}

static void visit_sleepers(void (*visit)(struct machine *m, void *arg), void *arg) {
    for (struct link *link = list_first(&sleepers.list); link;
         link = list_next(&sleepers.list, link)) {
        visit(container_of(link, struct machine, link), arg);
    }
}

void treadle__for_each_sleeper(void (*visit)(struct machine *m, void *arg), void *arg) {
    lock_sleepers();
    visit_sleepers(visit, arg);
    unlock_sleepers();
}

struct stillness {
    uint64_t dispatches;
    int threads; /* the runtime's */
};

static bool is_runtime_still(struct stillness *seen) {
    sched_lock();
    *seen = (struct stillness){.threads = treadle__workers_alive() + treadle__services_running()};
    bool is_still = sched->sysmon_is_asleep && treadle__workers_starting() == 0 &&
                    load_relaxed(&sched->shared_timers->earliest) == NEVER &&
                    !atomic_load(&sleepers.expects_signals);
    for (int id = 0; id < processors_allocated(); id++) {
        const struct processor *p = sched->processors[id];
        seen->dispatches += load_relaxed(&p->dispatches);
        is_still = is_still && load_relaxed(&p->timers.earliest) == NEVER;
    }
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        is_still = is_still && atomic_load(&m->resting);
    }
    sched_unlock();
    return is_still;
}

struct inquiry {
    const struct machine *self;
    int threads, goroutines;
    bool has_hope;
};

static bool is_stuck(const struct goroutine *g, const struct inquiry *inquiry) {
    if (load_acquire(&g->state) != G_WAITING) {
        return false;
    }
    const struct machine *thread = peek(&g->thread);
    return !thread || (thread == inquiry->self ? !treadle__note_is_posted(&thread->wakeup)
                                               : treadle__note_has_sleeper(&thread->wakeup));
}

static void count_thread(struct machine *m, void *arg) {
    struct inquiry *inquiry = arg;
    inquiry->threads += m != inquiry->self;
}

static void question_thread(struct machine *m, void *arg) {
    struct inquiry *inquiry = arg;
    inquiry->has_hope |= !is_stuck(m->g, inquiry);
}

static bool gives_hope(void *record, void *arg) {
    const struct goroutine *g = record;
    struct inquiry *inquiry = arg;
    if (load_acquire(&g->state) < G_ACTIVE) {
        return false;
    }
    inquiry->goroutines++;
    return !is_stuck(g, inquiry);
}

static bool has_stayed_still(const struct stillness *before) {
    struct stillness after;
    return is_runtime_still(&after) && after.dispatches == before->dispatches &&
           after.threads == before->threads;
}

static bool is_deadlocked(struct inquiry *inquiry, bool runtime_runs) {
    struct stillness before = {0};
    if (runtime_runs && !is_runtime_still(&before)) {
        return false;
    }
    visit_sleepers(count_thread, inquiry);
    if (treadle__os_count_threads() !=
        before.threads + treadle__collector_threads() + inquiry->threads + 1) {
        return false;
    }
    if (runtime_runs && !has_stayed_still(&before)) {
        return false;
    }
    visit_sleepers(question_thread, inquiry);
    treadle__listing_begin();
    inquiry->has_hope |= treadle__find_object(RECORD_CLASS, gives_hope, inquiry);
    treadle__listing_end();
    return !inquiry->has_hope && (!runtime_runs || has_stayed_still(&before));
}

static void check_for_deadlock(struct machine *m, bool awaits_goroutines) {
    struct inquiry inquiry = {.self = m};
    bool runtime_runs = begin_visit_if_running(m);
    lock_sleepers();
    bool is_over = is_deadlocked(&inquiry, runtime_runs);
    unlock_sleepers();
    if (is_over && (inquiry.goroutines > 0 || !awaits_goroutines)) {
        treadle__inspect_deadlock(m);
    }
    if (runtime_runs) {
        end_visit(m);
    }
}

void treadle__check_shutdown_for_deadlock(struct machine *m) {
    check_for_deadlock(treadle__enter(ENTRY_STAYING), true);
    leave(m);
}

static void forget_other_threads(void) {
    store_relaxed(&sleepers.lock.held, false);
    store_relaxed(&sleepers.list.first, NULL);
}

static void watch_forks(void) {
    treadle__os_on_fork_in_child(forget_other_threads);
}

static bool sleep_in_list(struct machine *m, int64_t until) {
    if (m->thread_id != treadle__os_process_id() || load_relaxed(&m->g->state) == G_EXPECTING) {
        return treadle__note_wait(&m->wakeup, until);
    }
    for (int64_t period = FIRST_CHECK;; period = min_i64(4 * period, LONGEST_CHECK)) {
        if (treadle__note_wait(&m->wakeup, treadle__os_now() + period)) {
            return true;
        }
        check_for_deadlock(m, false);
    }
}

bool treadle__plain_thread_sleep(struct machine *m, int64_t until) {
    int64_t long_at = treadle__os_now() + LONG_WAIT;
    bool was_posted = treadle__note_wait_eagerly(&m->wakeup, min_i64(until, long_at));
    if (was_posted || until <= long_at) {
        return was_posted;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    m->thread_id = treadle__os_thread_id();
    m->g->since = program_now() - LONG_WAIT; /* a plain thread's `last_now` may be ancient */

    lock_sleepers();
    list_push_back(&sleepers.list, &m->link);
    unlock_sleepers();
    was_posted = sleep_in_list(m, until);
    lock_sleepers();
    list_remove(&sleepers.list, &m->link);
    unlock_sleepers();
    return was_posted;
}
