/* The runtime's life: it starts on first use, and may be shut down and start again.
 *
 * A goroutine keeps it alive by existing. A plain thread does so by a visit, which it needs to
 * spawn, to touch timers or the poller, and for as long as it waits on the poller. It needs none
 * for latches, waiting and waking. Visits nest, and cost a worker nothing. The outermost may wait
 * for a shutdown to end, so it begins under no latch, inside the runtime or outside. */
#ifndef TREADLE_SCHED_RUNTIME_H
#define TREADLE_SCHED_RUNTIME_H

#include "sched/machine.h"

int treadle__visit_from_outside(struct machine *m, bool may_start);
void treadle__end_visit_from_outside(struct machine *m);

/* Starts the runtime if need be. Returns 0, or why it could not, and then there is no visit. */
ALWAYS_INLINE int begin_visit(struct machine *m) {
    return likely(m->is_worker) ? 0 : treadle__visit_from_outside(m, true);
}

/* False if the runtime is not running: then no timer is pending, and there is no visit. */
ALWAYS_INLINE bool begin_visit_if_running(struct machine *m) {
    return likely(m->is_worker) || treadle__visit_from_outside(m, false) == 0;
}

ALWAYS_INLINE void end_visit(struct machine *m) {
    if (unlikely(!m->is_worker)) {
        treadle__end_visit_from_outside(m);
    }
}

/* For a thread that has won a goroutine, which proves that the runtime runs. It never waits. */
void treadle__visit_to_wake(struct machine *m);

/* For a thread that only looks at the workers. A shutdown goes ahead, but frees nothing until the
 * look ends. False if one is already ending them, and then there is no look. It never waits. */
bool treadle__begin_look(void);
void treadle__end_look(void);

bool treadle__is_forked_child(void);
_Noreturn void treadle__refuse_forked_child(void);

/* Static storage, zeroed but for `run`. */
struct shutdown_hook {
    void (*run)(void);
    struct shutdown_hook *next;
    atomic_bool is_registered;
};

/* During a visit: has the next shutdown call `run`, once. By then no goroutine, worker, timer or
 * visitor is left. It runs outside the runtime, and may enter it but not visit. Asking again before
 * then does nothing. */
void treadle__on_shutdown(struct shutdown_hook *hook);

#endif
