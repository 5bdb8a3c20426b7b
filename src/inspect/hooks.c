/* What the scheduler asks of inspection: sched/inspector.h. */
#include <string.h>

#include "inspect/dump.h"
#include "inspect/schedtrace.h"
#include "inspect/text.h"
#include "inspect/trace.h"
#include "os/clock.h"
#include "os/signal.h"
#include "os/streams.h"
#include "sched/inspector.h"
#include "sched/runtime.h"
#include "sched/sysmon.h"

enum { DEADLOCK_STATUS = 2 };

static const int64_t TIME_TO_STOP = 2 * TREADLE_SEC;
static const int64_t TIME_TO_DUMP = 60 * TREADLE_SEC;

static struct displaced earlier_action;
static atomic_bool is_quitting;

static void sleep_through_signals(int64_t ns) {
    for (int64_t left = ns, until = treadle__os_now() + ns; left > 0;
         left = until - treadle__os_now()) {
        treadle__os_sleep(left);
    }
}

/* sysmon makes the dump, since this thread may hold any lock. If that cannot be one of the
 * runtime's, the thread stays here: back from an interrupted call, it might end the process first.
 * It leaves if the world does not stop, since it may be what the loader or a collector awaits. */
static void on_quit(int signal, siginfo_t *info, void *context) {
    (void)info;
    (void)context;
    if (atomic_exchange(&is_quitting, true) || treadle__is_forked_child()) {
        treadle__os_die_of(signal);
    }
    treadle__sysmon_wake();
    if (treadle__self && load_relaxed(&treadle__self->inside)) {
        return;
    }
    sleep_through_signals(TIME_TO_STOP);
    if (treadle__world_has_stopped_for_good()) {
        sleep_through_signals(TIME_TO_DUMP);
        treadle__os_die_of(signal);
    }
}

void treadle__inspect_pass(struct machine *m) {
    if (unlikely(load_relaxed(&is_quitting))) {
        treadle__dump_finally(m, "treadle: SIGQUIT: ");
        treadle__os_die_of(SIGQUIT);
    }
}

int treadle__inspect_begin(void) {
    if (treadle__os_signal_is_default(SIGQUIT)) {
        treadle__os_signal_claim(SIGQUIT, on_quit, OTHERS_MAY_NEST, &earlier_action);
    }
    int error = treadle__trace_begin();
    return error ? error : treadle__schedtrace_begin();
}

void treadle__inspect_end(void) {
    treadle__os_signal_restore(SIGQUIT, on_quit, &earlier_action);
    if (atomic_load(&is_quitting)) {
        treadle__os_die_of(SIGQUIT);
    }
    treadle__schedtrace_end();
    treadle__trace_end();
}

struct quoted_name treadle__quote_name(const struct goroutine *g) {
    TEXT_TO(text, NULL, -1);
    treadle__put_quoted(&text, goroutine_name(g));
    struct quoted_name name = {0};
    memcpy(name.text, text.buffer, text.length);
    return name;
}

void treadle__inspect_deadlock(struct machine *m) {
    treadle__dump_finally(m, "treadle: fatal: deadlock: nothing can wake any thread, or any of ");
    treadle__trace_finish();
    treadle__os_flush_and_exit(DEADLOCK_STATUS);
}
