/* A worker's mapping holds, from the bottom: a guard, its signal stack, a guard, and its own stack,
 * with libc's thread-locals on top.
 *
 * Compilers keep the address of some thread-locals across a switch, such as isdigit's table, so a
 * mapping stays until shutdown. Threads end sooner only when a goroutine ends while locked. Such a
 * mapping is reused once many others have joined it, by when stale readers are long gone. */
#include "sched/worker.h"

#include <string.h>

#include "mem/guard.h"
#include "os/clock.h"
#include "os/memory.h"
#include "os/report.h"
#include "os/sanitizer.h"
#include "os/signal.h"
#include "os/thread.h"
#include "sched/collector.h"
#include "sched/dispatch.h"
#include "sched/preempt.h"
#include "sched/replay.h"
#include "sched/scheduler.h"
#include "sched/settings.h"
#include "sched/threads.h"
#include "sched/world.h"

enum { OWN_STACK_SIZE = 256 * 1024, QUARANTINE = 256 };

/* In a C++ program only. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern struct exceptions *__cxa_get_globals(void) __attribute__((weak));

static struct {
    sigset_t signal_mask;
    size_t signal_stack_size, stack_size;
    _Atomic int alive, starting;
    _Atomic int unjoined; /* of the dead */
    unsigned made;
    struct line dead; /* under the scheduler's lock */
} workers;

void treadle__workers_init(void) {
    memset(&workers, 0, sizeof workers);
    treadle__os_get_signal_mask(&workers.signal_mask);
    sigdelset(&workers.signal_mask, SIGURG);
    sigdelset(&workers.signal_mask, SIGSEGV);
    treadle__os_drop_reserved_signals(&workers.signal_mask);
    workers.signal_stack_size = treadle__os_signal_stack_size();
    workers.stack_size =
        round_up(OWN_STACK_SIZE + treadle__os_thread_locals_size(), treadle__os_page_size());
}

static char *signal_stack(const struct machine *m) {
    return m->mapping + GUARD_SIZE;
}

static char *own_stack(const struct machine *m) {
    return signal_stack(m) + workers.signal_stack_size + GUARD_SIZE;
}

static size_t mapping_size(void) {
    return GUARD_SIZE + workers.signal_stack_size + GUARD_SIZE + workers.stack_size;
}

struct range treadle__thread_locals_of(const struct machine *m) {
    return (struct range){own_stack(m) + OWN_STACK_SIZE, own_stack(m) + workers.stack_size};
}

int treadle__workers_alive(void) {
    return atomic_load(&workers.alive);
}

int treadle__workers_starting(void) {
    return atomic_load(&workers.starting);
}

int64_t treadle__worker_sleep(struct machine *m, int64_t until) {
    int64_t trim_at = m->last_now + treadle__settings.sweep_period;
    if (!m->has_used_signal_stack || until <= trim_at) {
        treadle__note_wait(&m->note, until);
    } else if (!treadle__note_wait(&m->note, trim_at)) {
        m->has_used_signal_stack = false;
        treadle__os_discard(signal_stack(m), workers.signal_stack_size);
        treadle__note_wait(&m->note, until);
    }
    return treadle__os_now();
}

static void lay_among_dead(struct machine *m, bool at_front) {
    sched_lock();
    line_join(&workers.dead, m, at_front);
    sched_unlock();
}

static void bury(struct machine *m) {
    atomic_fetch_add(&workers.unjoined, 1);
    lay_among_dead(m, false);
    atomic_fetch_sub(&workers.alive, 1);
}

/* Goroutines take turns with a thread's errno, and its other thread-locals. */
static void share_thread_locals(const struct machine *m) {
    if (UNDER_TSAN) {
        struct range locals = treadle__thread_locals_of(m);
        AnnotateBenignRaceSized(__FILE__, __LINE__, locals.from, (size_t)(locals.to - locals.from),
                                "a worker's thread-locals");
    }
}

static pthread_key_t running_goroutines;
static bool has_key;

static void on_unexpected_end(void *unused) {
    (void)unused;
    treadle__fatal("a goroutine called pthread_exit, or its thread was cancelled");
}

static void make_key(void) {
    has_key = pthread_key_create(&running_goroutines, on_unexpected_end) == 0;
}

static void run_and_catch_thread_exit(struct machine *m) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    bool is_watched = has_key && pthread_setspecific(running_goroutines, m) == 0;
    treadle__end_rest(m);
    atomic_fetch_sub(&workers.starting, 1);
    treadle__run_goroutines(m);
    if (is_watched) {
        pthread_setspecific(running_goroutines, NULL);
    }
}

/* A thread has its signal stack only while a collector can tell that it is on it. */
static void begin_handling_signals(struct machine *m) {
    compiler_fence();
    treadle__os_set_signal_stack(signal_stack(m), workers.signal_stack_size);
    treadle__preempt_thread_begin(m);
}

static void end_handling_signals(struct machine *m) {
    treadle__preempt_thread_end(m);
    treadle__os_set_signal_stack(NULL, 0);
    treadle__os_discard(signal_stack(m), workers.signal_stack_size);
    compiler_fence();
}

static void *worker_main(void *machine) {
    struct machine *m = machine;
    struct exceptions none = {0};
    race_ignore_thread(true);
    share_thread_locals(m);
    treadle__os_set_signal_mask(&workers.signal_mask);
    treadle__collector_thread_begin(m);
    compiler_fence();
    treadle__machine_init(m);
    m->exceptions = __cxa_get_globals ? __cxa_get_globals() : &none;
    m->thread_locks = 0;
    m->thread_id = treadle__os_thread_id();
    m->cpu_clock = treadle__os_own_cpu_clock();
    m->last_now = treadle__os_now();
    treadle__os_thread_prepare("treadle");

    begin_handling_signals(m);
    run_and_catch_thread_exit(m);
    end_handling_signals(m);

    treadle__self = NULL; /* to the destructors of its thread-locals, it is a plain thread */
    treadle__machine()->was_worker = true;
    treadle__rest(m);
    treadle__collector_thread_end(m);
    bury(m);
    treadle__threads_wanted();
    race_ignore_thread(false);
    race_acquire(&treadle__sched.ended); /* destructors free what goroutines left on the thread */
    return NULL;
}

static struct machine *worker_new(void) {
    struct machine *m = treadle__alloc(NULL, sizeof *m);
    if (!m) {
        return NULL;
    }
    *m = (struct machine){.inside = true,
                          .is_worker = true,
                          .resting = true,
                          .announced_at = UINT32_MAX,
                          .mapping = treadle__os_map_stacks(mapping_size())};
    if (!m->mapping || treadle__guard_thread_stack(m->mapping, GUARD_SIZE) != 0 ||
        treadle__guard_thread_stack(own_stack(m) - GUARD_SIZE, GUARD_SIZE) != 0) {
        if (m->mapping) {
            treadle__os_unmap(m->mapping, mapping_size());
        }
        treadle__free(NULL, m, sizeof *m);
        return NULL;
    }
    m->id = workers.made++;
    sched_lock();
    store_relaxed(&m->request, LACKS_P | (treadle__sched.can_fence_all_threads ? 0 : MUST_FENCE) |
                                   (load_relaxed(&treadle__sched.world_is_stopped) ? HALTED : 0) |
                                   (is_replaying() ? SEEDED : 0));
    m->next_worker = first_worker();
    store_release(&treadle__sched.workers, m);
    sched_unlock();
    return m;
}

/* By whoever has taken it from the dead. Its destructors may be waiting for any goroutine. */
static bool try_to_join(struct machine *m) {
    if (atomic_load(&m->has_thread) && treadle__os_thread_try_to_join(m->thread)) {
        atomic_store(&m->has_thread, false);
        atomic_fetch_sub(&workers.unjoined, 1);
    }
    return !atomic_load(&m->has_thread);
}

/* One whose thread could not be made waits at the front, and is free at once. */
static struct machine *worker_to_reuse(void) {
    sched_lock();
    struct link *first = list_first(&workers.dead.list);
    bool is_free = first && (line_length(&workers.dead) > QUARANTINE ||
                             !atomic_load(&container_of(first, struct machine, link)->has_thread));
    struct machine *m = is_free ? line_pop(&workers.dead) : NULL;
    sched_unlock();
    if (m && !try_to_join(m)) {
        lay_among_dead(m, false);
        return NULL;
    }
    return m;
}

int treadle__worker_start(void) {
    struct machine *m = worker_to_reuse();
    m = m ? m : worker_new();
    if (!m) {
        return -ENOMEM;
    }
    atomic_fetch_add(&workers.starting, 1);
    atomic_fetch_add(&workers.alive, 1);
    int error =
        treadle__os_thread_start(&m->thread, own_stack(m), workers.stack_size, worker_main, m);
    atomic_store(&m->has_thread, !error);
    if (error) {
        atomic_fetch_sub(&workers.alive, 1);
        atomic_fetch_sub(&workers.starting, 1);
        lay_among_dead(m, true);
    }
    return error;
}

bool treadle__workers_join_dead(void) {
    for (int left = line_length(&workers.dead); left > 0; left--) {
        sched_lock();
        struct machine *m = line_pop(&workers.dead);
        sched_unlock();
        if (m) {
            (void)try_to_join(m);
            lay_among_dead(m, false);
        }
    }
    return atomic_load(&workers.unjoined) == 0;
}

void treadle__workers_join(void) {
    for (struct machine *m = first_worker(); m; m = m->next_worker) {
        if (atomic_load(&m->has_thread)) {
            treadle__os_thread_join(m->thread);
        }
    }
}

void treadle__workers_free(void) {
    for (struct machine *m = atomic_exchange(&treadle__sched.workers, NULL), *next; m; m = next) {
        next = m->next_worker;
        treadle__os_unmap(m->mapping, mapping_size());
        treadle__free(NULL, m, sizeof *m);
    }
}
