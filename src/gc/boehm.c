/* The Boehm collector as a treadle_collector.
 *
 * It stops the threads, and scans each from its stack pointer up to a base. Telling it that base at
 * each switch would take its lock, so it is told during each collection instead. */
#include <treadle/gc.h>

#include <gc/gc_mark.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <treadle/collector.h>
#include <treadle/goroutine.h>
#include <treadle/inspect.h>
#include <treadle/sched.h>

/* A collection costs at least a stop of every thread, however small the heap. */
enum { LEAST_BETWEEN_COLLECTIONS = 4 * 1024 * 1024 };

static GC_push_other_roots_proc push_threads;
static GC_on_collection_event_proc earlier_listener;
static struct sigaction stop_action;
static size_t least_between_collections;
static bool is_reclaiming; /* under the collector's lock */

/* An allocation may collect or run finalizers, so a thread must be registered for that long. */
static void *allocate(size_t size) {
    struct GC_stack_base base = {.mem_base = __builtin_frame_address(0)};
    if (treadle_id() != 0 || GC_register_my_thread(&base) != GC_SUCCESS) {
        return GC_malloc_uncollectable(size);
    }
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, GC_get_suspend_signal());
    sigaddset(&signals, GC_get_thr_restart_signal());
    (pthread_sigmask)(SIG_UNBLOCK, &signals, &before);
    void *memory = GC_malloc_uncollectable(size);
    GC_unregister_my_thread();
    (pthread_sigmask)(SIG_SETMASK, &before, NULL);
    return memory;
}

static void release(void *memory) {
    int errno_before = errno;
    GC_free(memory);
    errno = errno_before;
}

static void *register_thread(void *stack_base) {
    struct GC_stack_base base = {.mem_base = stack_base};
    GC_register_my_thread(&base);
    return GC_get_my_stackbottom(&base);
}

static void unregister_thread(void) {
    GC_unregister_my_thread();
}

static void collect(void *unused) {
    (void)unused;
    GC_gcollect();
}

static void *set_own_stack_base(void *base) {
    GC_set_stackbottom(NULL, &(struct GC_stack_base){.mem_base = base});
    return NULL;
}

static void set_stack_base(void *thread, void *base) {
    if (thread) {
        GC_set_stackbottom(thread, &(struct GC_stack_base){.mem_base = base});
    } else {
        GC_call_with_alloc_lock(set_own_stack_base, base);
    }
}

static void scan_threads(void) {
    push_threads();
}

static void push_roots(void) {
    if (is_reclaiming) {
        return; /* marking for finalizers has overflowed: the roots are marked, and threads run */
    }
    /* The collector paces itself by the size of its roots, and does not count these. */
    GC_set_min_bytes_allocd(least_between_collections + treadle_collector_scan());
}

static void on_collection_event(GC_EventType event) {
    is_reclaiming = event == GC_EVENT_RECLAIM_START;
    if (earlier_listener && event != GC_EVENT_POST_START_WORLD) {
        earlier_listener(event);
    }
    if (event == GC_EVENT_PRE_STOP_WORLD) {
        treadle_collector_pause();
    } else if (event == GC_EVENT_POST_START_WORLD) {
        treadle_collector_resume();
        if (earlier_listener) {
            earlier_listener(event);
        }
    }
}

static void on_stop(int signal, siginfo_t *info, void *context) {
    if (!treadle_collector_note_stop()) {
        /* It comes again as soon as the handler beneath has returned. */
        sigaddset(&((ucontext_t *)context)->uc_sigmask, signal);
        (void)raise(signal);
        return;
    }
    if (stop_action.sa_flags & SA_SIGINFO) {
        stop_action.sa_sigaction(signal, info, context);
    } else {
        stop_action.sa_handler(signal);
    }
    treadle_collector_note_restart();
}

static void wrap_stop_handler(void) {
    sigaction(GC_get_suspend_signal(), NULL, &stop_action);
    struct sigaction wrapper = stop_action;
    wrapper.sa_flags |= SA_SIGINFO;
    wrapper.sa_sigaction = on_stop;
    sigaction(GC_get_suspend_signal(), &wrapper, NULL);
}

static int refuse(int error, const char *why) {
    (void)fprintf(stderr, "treadle: treadle_gc_init: %s\n", why);
    return error;
}

static int start_collector(void) {
    static const char too_late[] = "it must come before any other Treadle call";
    treadle_stats stats;
    if (treadle_get_stats(&stats) != 0 || stats.procs > 0) {
        return refuse(-EBUSY, too_late); /* GC_INIT would crash on a goroutine's stack */
    }
    GC_INIT();
    if (GC_is_incremental_mode()) {
        return refuse(-ENOTSUP, "the collector's incremental mode is not supported");
    }
    GC_allow_register_threads(); /* which also starts the parallel markers */
    treadle_collector boehm = {
        .allocate = allocate,
        .free = release,
        .thread_begin = register_thread,
        .thread_end = unregister_thread,
        .collect = collect,
        .threads = GC_get_parallel(),
        .stop_signal = GC_get_suspend_signal(),
        .restart_signal = GC_get_thr_restart_signal(),
        .scan_range = GC_push_all_eager, /* its other pushes abort when there are too many */
        .set_stack_base = set_stack_base,
        .scan_threads = scan_threads,
    };
    if (treadle_collector_attach(&boehm) != 0) {
        return refuse(-EBUSY, too_late);
    }
    least_between_collections = GC_get_min_bytes_allocd();
    if (least_between_collections == 1) { /* the program has not set it */
        least_between_collections = LEAST_BETWEEN_COLLECTIONS;
        GC_set_min_bytes_allocd(least_between_collections);
    }
    wrap_stop_handler();
    push_threads = GC_get_push_other_roots();
    GC_set_push_other_roots(push_roots);
    earlier_listener = GC_get_on_collection_event();
    GC_set_on_collection_event(on_collection_event);
    return 0;
}

int treadle_gc_init(void) {
    static atomic_bool has_started;
    if (atomic_load(&has_started)) {
        return 0;
    }
    int errno_before = errno;
    int error = start_collector();
    atomic_store(&has_started, !error);
    errno = errno_before;
    return error;
}

void treadle_gc_set_period(int64_t ns) {
    treadle_collector_set_period(ns);
}

/* The collector scans from the stack pointer up to this call's frame, so they must share a stack.
 */
void *treadle_gc_call_with_gc_active(GC_fn_type fn, void *arg) {
    if (treadle_id() == 0) {
        return (GC_call_with_gc_active)(fn, arg);
    }
    treadle_lock_thread();
    stack_t signal_stack;
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &signal_stack);
    void *result = (GC_call_with_gc_active)(fn, arg);
    sigaltstack(&signal_stack, NULL);
    treadle_unlock_thread();
    return result;
}
