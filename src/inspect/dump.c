/* Stacks are read while the world is frozen, and named and printed after it has thawed. */
#include "inspect/dump.h"

#include <unistd.h>

#include "inspect/census.h"
#include "inspect/digest.h"
#include "inspect/symbols.h"
#include "os/keep_errno.h"
#include "os/report.h"
#include "os/thread.h"
#include "sched/clock.h"
#include "sched/inspector.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/sleepers.h"
#include "sched/world.h"

static const int64_t TIME_TO_HALT = 500 * TREADLE_MS;

static const char *const activity_names[ACTIVITIES] = {[RUNNING] = "running",
                                                       [RUNNABLE] = "runnable",
                                                       [BLOCKED] = "system call",
                                                       [PREEMPTED] = "preempted"};

struct reading {
    struct digest digest;
    const struct machine *self;
    int64_t now;
    struct likeness likeness; /* of the goroutine in hand; too big to have two on a small stack */
};

/* A thread that is blocked in the kernel cannot be asked for its registers without a signal. */
static void guess_from_kernel(struct likeness *likeness, const struct goroutine *g,
                              const struct machine *m) {
    uintptr_t stack_pointer = 0;
    uintptr_t pc = 0;
    if (treadle__os_thread_blocked_at(m->thread_id, &stack_pointer, &pc)) {
        const uintptr_t *top = (const uintptr_t *)g->stack;
        bool is_on_stack = stack_pointer >= (uintptr_t)g->stack->bottom;
        treadle__guess_backtrace(&likeness->trace, pc,
                                 is_on_stack ? (const uintptr_t *)stack_pointer : top, top);
        likeness->state = activity_names[BLOCKED];
    }
}

static void read_stack(struct reading *reading, const struct goroutine *g,
                       const struct machine *m) {
    struct likeness *likeness = &reading->likeness;
    /* Before `resting`: one that is let go may stop resting, and then enter. */
    bool may_go_on = m && m->is_worker && !load_acquire(&m->inside);
    if (!m && !g->stack) {
        likeness->will_run = (uintptr_t)g->fn;
    } else if (!m) {
        treadle__unwind(&likeness->trace, load_acquire(&g->stack->context), NULL);
    } else if (m == reading->self) {
        treadle__unwind_caller(&likeness->trace);
    } else if (!m->is_worker || atomic_load(&m->resting)) {
        treadle__unwind(&likeness->trace, load_acquire(&m->exposed),
                        may_go_on ? treadle__halted_stay_for_a_step : NULL);
    } else {
        guess_from_kernel(likeness, g, m);
    }
}

static void read_goroutine(const struct goroutine *g, const struct machine *m,
                           enum activity activity, void *arg) {
    struct reading *reading = arg;
    bool is_plain_thread = m && !m->is_worker;
    reading->likeness = (struct likeness){
        .state = activity == WAITING ? g->waiting_for : activity_names[activity],
        .is_waiting = activity == WAITING,
        .is_locked = m && m->thread_locks > 0,
        .is_plain_thread = is_plain_thread,
        .spawned_at = (uintptr_t)g->spawned_at,
    };
    read_stack(reading, g, m);
    treadle__digest_add(&reading->digest, &reading->likeness,
                        is_plain_thread ? (uint64_t)m->thread_id : g->id, goroutine_name(g),
                        reading->now - g->since);
}

static void read_sleeper(struct machine *m, void *reading) {
    read_goroutine(m->g, m, goroutine_is_waiting(m->g) ? WAITING : RUNNABLE, reading);
}

/* A lock that is much in use takes many attempts, so they are short. A slow machine needs longer.
 */
static void stop_world(struct machine *m, enum halting whom, void (*probe)(void *)) {
    int64_t patience = TREADLE_MS;
    do {
        patience += 20 * TREADLE_US;
        treadle__freeze_world(m);
        treadle__halt_world(m, whom, treadle__os_now() + TIME_TO_HALT);
    } while (!treadle__probe_world(m, probe, patience));
}

static void read_world(struct reading *reading) {
    reading->now = program_now();
    treadle__for_each_goroutine(read_goroutine, reading);
    treadle__for_each_sleeper(read_sleeper, reading);
}

static void probe_unwinder(void *unused) {
    (void)unused;
    treadle__unwind_prepare();
}

static void read_and_go_on(struct reading *reading) {
    treadle__unwind_prepare();
    struct machine *m = treadle__enter(ENTRY_STAYING);
    reading->self = m;
    reading->now = program_now();
    if (begin_visit_if_running(m)) {
        stop_world(m, HALT_COMPUTING, probe_unwinder);
        read_world(reading);
        treadle__thaw_world();
        end_visit(m);
    } else {
        treadle__for_each_sleeper(read_sleeper, reading);
    }
    leave(m);
}

static int print_and_free(struct reading *reading, struct text *text, const char *headline) {
    size_t count = reading->digest.goroutines;
    treadle__print(text, "%s%zu goroutine%s\n", headline, count, count == 1 ? "" : "s");
    treadle__digest_print(&reading->digest, text);
    treadle__digest_free(&reading->digest);
    int error = treadle__flush(text);
    return error ? error : reading->digest.lacks_memory ? -ENOMEM : 0;
}

int treadle_dump(FILE *stream) {
    if (!stream) {
        return -EINVAL;
    }
    KEEP_ERRNO;
    struct reading reading = {0};
    read_and_go_on(&reading);
    TEXT_TO(text, stream, -1);
    return print_and_free(&reading, &text, "");
}

void treadle__inspect_failed_shutdown(void) {
    struct reading reading = {0};
    read_and_go_on(&reading);
    TEXT_TO(text, NULL, STDERR_FILENO);
    if (reading.digest.goroutines > 0) {
        (void)print_and_free(&reading, &text, "treadle: the shutdown timed out, with ");
    } else {
        treadle__tell("the shutdown timed out, with no goroutine left; a plain thread may be "
                      "waiting for a handle, or a worker that has ended be in a destructor");
    }
    treadle__digest_free(&reading.digest);
}

static void probe_unwinder_and_symbols(void *unused) {
    probe_unwinder(unused);
    treadle__symbols_probe();
}

static atomic_bool has_stopped_for_good;

bool treadle__world_has_stopped_for_good(void) {
    return atomic_load(&has_stopped_for_good);
}

void treadle__dump_finally(struct machine *m, const char *headline) {
    struct reading reading = {.self = m};
    treadle__unwind_prepare();
    stop_world(m, HALT_ALL, probe_unwinder_and_symbols);
    atomic_store(&has_stopped_for_good, true);
    read_world(&reading);
    TEXT_TO(text, NULL, STDERR_FILENO);
    (void)print_and_free(&reading, &text, headline);
}

void treadle__describe_caller(void) {
    static THREAD_LOCAL bool is_describing;
    if (is_describing) {
        return;
    }
    is_describing = true;
    struct machine *m = treadle__machine();
    store_relaxed(&m->inside, true); /* so that it is not preempted */
    m->thread_id = treadle__os_thread_id();
    static const struct goroutine none;
    struct reading reading = {.self = m};
    read_goroutine(m->g ? m->g : &none, m, RUNNING, &reading);
    TEXT_TO(text, NULL, STDERR_FILENO);
    treadle__digest_print(&reading.digest, &text);
    treadle__flush(&text);
}
