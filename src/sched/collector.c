/* The world is frozen before the collector stops the threads, so none is between two stacks. Each
 * worker is then on its goroutine's stack if it has one, or else on its own; or on its signal
 * stack, above one of those. The collector scans the stack that a thread is on, and we the rest. */
#include "sched/collector.h"

#include <treadle/collector.h>

#include "os/clock.h"
#include "os/heap.h"
#include "os/signal.h"
#include "os/thread.h"
#include "sched/events.h"
#include "sched/ready.h"
#include "sched/replay.h"
#include "sched/roots.h"
#include "sched/runtime.h"
#include "sched/spawn.h"
#include "sched/sysmon.h"
#include "sched/worker.h"

struct collections treadle__collections;

static treadle_collector collector; /* set only while the runtime is off */
static _Atomic int64_t period = 120 * TREADLE_SEC;
static _Atomic int64_t quiet_since;
static atomic_bool has_goroutine; /* a collection may outlast the period */
static _Atomic int tokens;        /* workers that have one */

/* Of the current collection. */
static int64_t paused_at;
static bool has_workers;

static void forget_own_threads(void) {
    collector.threads = 0;
}

int treadle_collector_attach(const treadle_collector *given) {
    if (atomic_load(&treadle__sched.phase) != PHASE_OFF ||
        !treadle__heap_replace(given->allocate, given->free)) {
        return -EBUSY;
    }
    collector = *given;
    treadle__os_signal_reserve(collector.stop_signal);
    treadle__os_signal_reserve(collector.restart_signal);
    treadle__os_on_fork_in_child(forget_own_threads);
    return 0;
}

void treadle_collector_set_period(int64_t ns) {
    atomic_store(&period, ns);
    treadle__sysmon_wake();
}

void treadle__collector_runtime_begin(void) {
    store_relaxed(&treadle__collections.count, 0);
    store_relaxed(&treadle__collections.total_pause, 0);
    store_relaxed(&quiet_since, treadle__os_now());
}

int treadle__collector_threads(void) {
    return collector.threads;
}

void treadle__collector_thread_begin(struct machine *m) {
    if (collector.thread_begin) {
        atomic_store(&m->collector_token, collector.thread_begin(treadle__thread_locals_of(m).to));
        atomic_fetch_add(&tokens, 1);
    }
}

void treadle__collector_thread_end(struct machine *m) {
    if (collector.thread_begin) {
        /* For a collection that comes when it has given up its token, but is still registered. */
        collector.set_stack_base(NULL, treadle__thread_locals_of(m).to);
        atomic_fetch_sub(&tokens, 1);
        atomic_store(&m->collector_token, NULL);
        collector.thread_end();
    }
}

static void collect(void *unused) {
    collector.collect(unused);
    atomic_store(&has_goroutine, false);
}

static void start_collection(struct machine *m) {
    treadle__visit_to_wake(m); /* a shutdown either sees this, or is seen */
    if (atomic_load(&treadle__sched.phase) == PHASE_RUNNING && !atomic_load(&has_goroutine)) {
        struct goroutine *g =
            treadle__goroutine_new(m, &(treadle_attr){.name = "collector"}, collect, NULL, NULL);
        if (g) {
            atomic_store(&has_goroutine, true);
            treadle__goroutine_launch(m, g);
        }
    }
    end_visit(m);
}

int64_t treadle__collector_tend(struct machine *m, int64_t now) {
    int64_t length = load_relaxed(&period);
    if (likely(!collector.collect) || length <= 0 || length > NEVER - now || is_replaying()) {
        return NEVER;
    }
    if (now - load_relaxed(&quiet_since) >= length) {
        store_relaxed(&quiet_since, now);
        start_collection(m);
    }
    return min_i64(load_relaxed(&quiet_since), now) + length;
}

void treadle_collector_pause(void) {
    paused_at = treadle__os_now();
    has_workers = treadle__roots_freeze();
}

static bool note_signal_stack(void *in_use) {
    struct machine *m = treadle__self;
    if (m && m->is_worker) {
        atomic_store(&m->signal_stack_in_use, in_use);
        return true;
    }
    return !in_use;
}

bool treadle_collector_note_stop(void) {
    return note_signal_stack(treadle__os_signal_stack_in_use());
}

void treadle_collector_note_restart(void) {
    note_signal_stack(NULL);
}

/* Under a handler of the program's, or at the very edge of ours, its stack pointer is not known. */
static void scan_interrupted_stack(const struct machine *m) {
    struct stack *stack = m->g->stack;
    struct range whole = {stack->bottom, (char *)stack};
    uintptr_t lowest = load_relaxed(&m->interrupted_at) - RED_ZONE;
    collector.scan_range(range_has(whole, lowest) ? (void *)lowest : whole.from, whole.to);
}

static void prepare_thread(const struct machine *m, void *token) {
    struct range locals = treadle__thread_locals_of(m);
    collector.scan_range(locals.from, locals.to);
    void *signal_stack = atomic_load(&m->signal_stack_in_use);
    if (signal_stack && m->g) {
        scan_interrupted_stack(m);
    }
    void *beneath = m->g ? (void *)m->g->stack : locals.to;
    collector.set_stack_base(token, signal_stack ? signal_stack : beneath);
}

size_t treadle_collector_scan(void) {
    /* A worker with a token is stopped, so even a shutdown that is under way cannot free the list.
     */
    for (struct machine *m = atomic_load(&tokens) ? first_worker() : NULL; m; m = m->next_worker) {
        void *token = atomic_load(&m->collector_token);
        if (token) {
            prepare_thread(m, token);
        }
    }
    collector.scan_threads();
    return treadle__for_each_root(collector.scan_range);
}

void treadle_collector_resume(void) {
    int64_t now = treadle__os_now();
    store_relaxed(&quiet_since, now);
    add_unshared(&treadle__collections.count, 1);
    add_unshared(&treadle__collections.total_pause, (uint64_t)(now - paused_at));
    if (is_tracing() && has_workers) {
        treadle__record_collection(treadle__machine()->p, paused_at);
    }
    treadle__roots_thaw(has_workers);
}
