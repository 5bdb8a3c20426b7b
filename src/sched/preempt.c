/* A timer on the thread's CPU clock raises SIGURG, and the handler waits for a P on the thread's
 * signal stack, where the kernel has saved every register. The timer stays armed until a handler
 * finds that the M has a P, so regaining one costs no system call.
 *
 * The handler never waits for good. The goroutine may be a collector that has suspended the threads
 * which would pass it a P, or one of them under the scheduler's lock. So it only tries that lock,
 * and if the runtime makes no progress at all, the goroutine runs on until the next signal. */
#include "sched/preempt.h"

#include "os/clock.h"
#include "os/report.h"
#include "os/signal.h"
#include "sched/settings.h"
#include "sched/sysmon.h"
#include "sched/turns.h"
#include "sched/world.h"

static const int64_t SIGNAL_INTERVAL = TREADLE_MS;
static const int64_t FIRST_PATIENCE = 30 * TREADLE_MS;
static const int64_t LONGEST_PATIENCE = TREADLE_SEC;

static struct displaced earlier_action;

static void *token(void) {
    return &earlier_action;
}

void treadle__preempt_after(struct machine *m, int64_t cpu_time) {
    if (m->cpu_timer >= 0) {
        treadle__os_cpu_timer_arm(m->cpu_timer, cpu_time, SIGNAL_INTERVAL);
    }
}

void treadle__preempt_signal(struct machine *m) {
    treadle__os_signal_thread(m->thread_id, SIGURG, token());
}

static bool lacks_processor(const struct machine *m) {
    return atomic_load(&m->request) & LACKS_P;
}

static void disarm(struct machine *m) {
    treadle__os_cpu_timer_disarm(m->cpu_timer);
    if (lacks_processor(m)) { /* and this may have undone its seizer's arming */
        treadle__preempt_after(m, SIGNAL_INTERVAL);
    }
}

static void await_processor(struct machine *m) {
    int64_t patience = FIRST_PATIENCE;
    while (lacks_processor(m)) {
        /* A seizer may still be about to queue it. */
        uint32_t request = atomic_load(&m->request);
        if (!(request & QUEUED) && (request & LACKS_P) &&
            ((request & SEIZED) || !treadle__try_to_queue(m))) {
            return;
        }
        uint32_t progress = treadle__sysmon_progress();
        if (lacks_processor(m) && !treadle__rest_on_note(m, treadle__os_now() + patience)) {
            if (treadle__sysmon_progress() == progress) {
                return;
            }
            patience = min_i64(2 * patience, LONGEST_PATIENCE);
        }
    }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)signal;
    if (!treadle__os_signal_carries(info, token())) {
        treadle__os_signal_forward(&earlier_action, info, context);
    }
    struct machine *m = treadle__self;
    if (!m || !m->is_worker) {
        return;
    }
    m->has_used_signal_stack = true;
    store_relaxed(&m->interrupted_at, interrupted_stack_pointer(context));
    bool is_due = info->si_code == SI_TIMER && treadle__os_signal_carries(info, token());
    if (!load_relaxed(&m->inside)) {
        treadle__rest_while_halted(m);
        if (is_due) {
            await_processor(m);
        }
    } else if (is_due && lacks_processor(m)) {
        atomic_fetch_or(&m->request, FORCED_TO_YIELD);
    }
    if (is_due && !lacks_processor(m)) {
        disarm(m);
    }
    store_relaxed(&m->interrupted_at, 0);
}

void treadle__preempt_install(void) {
    treadle__os_signal_claim(SIGURG, on_signal, OTHERS_MAY_NEST, &earlier_action);
}

void treadle__preempt_uninstall(void) {
    treadle__os_signal_restore(SIGURG, on_signal, &earlier_action);
}

void treadle__preempt_thread_begin(struct machine *m) {
    static atomic_bool has_warned;
    m->cpu_timer = -1;
    if (!treadle__settings.async_preempt_off) {
        m->cpu_timer = treadle__os_cpu_timer_new(SIGURG, token());
        if (m->cpu_timer < 0 && !atomic_exchange(&has_warned, true)) {
            treadle__warn(
                "cannot make a CPU timer (error %d; see `ulimit -i`), so a goroutine that "
                "loses its P may run on until its next Treadle call",
                -m->cpu_timer);
        }
    }
}

void treadle__preempt_thread_end(struct machine *m) {
    if (m->cpu_timer >= 0) {
        treadle__os_cpu_timer_free(m->cpu_timer);
    }
}
