/* Fields of Go's that mean nothing here are always zero, so that its tools can read the lines. */
#include "inspect/schedtrace.h"

#include <inttypes.h>
#include <unistd.h>

#include "inspect/census.h"
#include "inspect/stats.h"
#include "inspect/text.h"
#include "os/clock.h"
#include "os/thread.h"
#include "sched/service.h"
#include "sched/settings.h"
#include "sched/world.h"

static const int go_goroutine_status[ACTIVITIES] = {
    [RUNNABLE] = 1, [RUNNING] = 2, [BLOCKED] = 3, [WAITING] = 4, [PREEMPTED] = 9};
static const int go_processor_status[] = {
    [P_IDLE] = 0, [P_NEGLECTED] = 0, [P_RUNNING] = 1, [P_DEAD] = 4};

static struct scheduler *const sched = &treadle__sched;

static struct service tracer;

static void print_id(struct text *text, const char *label, bool exists, uint64_t id) {
    treadle__print(text, exists ? " %s=%" PRIu64 : " %s=nil", label, id);
}

static void print_machine_id(struct text *text, const char *label, const struct machine *m) {
    print_id(text, label, m, m ? m->id : 0);
}

static void print_processor(struct text *text, const struct processor *p) {
    treadle__print(text, "  P%d: status=%d schedtick=%" PRIu32 " syscalltick=%" PRIu64, p->id,
                   go_processor_status[load_relaxed(&p->state)], load_relaxed(&p->dispatches),
                   load_relaxed(&p->tally.handoffs));
    print_machine_id(text, "m", load_relaxed(&p->m));
    treadle__print(text, " runqsize=%zu gfreecnt=%u timerslen=%zu\n", ring_length(&p->ring),
                   peek(&p->objects.magazines[RECORD_CLASS].count), peek(&p->timers.wheel.length));
}

static void print_machine(struct text *text, const struct machine *m) {
    const struct processor *p = peek(&m->p);
    uint64_t goroutine = m->g ? m->g->id : 0;
    treadle__print(text, "  M%u:", m->id);
    print_id(text, "p", p, p ? p->id : 0);
    print_id(text, "curg", m->g, goroutine);
    treadle__print(
        text, " mallocing=0 throwing=0 preemptoff= locks=0 dying=0 spinning=%s blocked=%s",
        peek(&m->spinning) ? "true" : "false", !p && atomic_load(&m->resting) ? "true" : "false");
    print_id(text, "lockedg", m->g && m->thread_locks > 0, goroutine);
    treadle__put(text, "\n");
}

static void print_goroutine(const struct goroutine *g, const struct machine *m,
                            enum activity activity, void *text) {
    treadle__print(text, "  G%" PRIu64 ": status=%d(%s)", g->id, go_goroutine_status[activity],
                   activity == WAITING ? g->waiting_for : "");
    print_machine_id(text, "m", m);
    print_machine_id(text, "lockedm", peek(&g->thread));
    treadle__put(text, "\n");
}

static void print_detail(struct text *text, struct machine *self) {
    treadle__freeze_world(self);
    int idle_and_locked = 0;
    for (const struct machine *m = first_worker(); m; m = m->next_worker) {
        idle_and_locked += m->g && m->thread_locks > 0 && goroutine_is_waiting(m->g);
    }
    treadle__print(text, " gcwaiting=false nmidlelocked=%d stopwait=0 sysmonwait=%s\n",
                   idle_and_locked, peek(&sched->sysmon_is_asleep) ? "true" : "false");
    for (int id = 0; id < load_relaxed(&sched->procs); id++) {
        print_processor(text, sched->processors[id]);
    }
    for (const struct machine *m = first_worker(); m; m = m->next_worker) {
        print_machine(text, m);
    }
    treadle__for_each_goroutine(print_goroutine, text);
    treadle__thaw_world();
}

static void print_queues(struct text *text, size_t procs) {
    treadle__put(text, " [");
    for (size_t id = 0; id < procs; id++) {
        treadle__print(text, " %zu", ring_length(&sched->processors[id]->ring));
    }
    treadle__put(text, " ] schedticks=[");
    for (size_t id = 0; id < procs; id++) {
        treadle__print(text, " %" PRIu32, load_relaxed(&sched->processors[id]->dispatches));
    }
    treadle__put(text, " ]\n");
}

static void print_state(struct machine *self, int64_t elapsed) {
    TEXT_TO(text, NULL, STDERR_FILENO);
    treadle_stats stats = {0};
    treadle__add_scheduler_stats(&stats);
    treadle__print(&text,
                   "SCHED %" PRId64 "ms: gomaxprocs=%zu idleprocs=%zu threads=%zu "
                   "spinningthreads=%zu needspinning=0 idlethreads=%zu runqueue=%zu",
                   elapsed / TREADLE_MS, stats.procs, stats.idle_procs, stats.threads,
                   stats.spinning_threads, stats.idle_threads, stats.global_queue);
    if (treadle__settings.sched_detail) {
        print_detail(&text, self);
    } else {
        print_queues(&text, stats.procs);
    }
    treadle__flush(&text);
}

static void tracer_main(void) {
    struct machine *self = treadle__service_machine("treadle-sched");
    int64_t began = treadle__os_now();
    while (!runtime_is_ending()) {
        print_state(self, treadle__os_now() - began);
        int64_t now = treadle__os_now();
        int64_t period = treadle__settings.schedtrace_period;
        treadle__note_wait(&tracer.note, now + period - (now - began) % period);
    }
}

int treadle__schedtrace_begin(void) {
    return treadle__settings.schedtrace_period ? treadle__service_start(&tracer, tracer_main) : 0;
}

void treadle__schedtrace_end(void) {
    treadle__service_stop(&tracer);
}
