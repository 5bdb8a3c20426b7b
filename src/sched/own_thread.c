/* What a goroutine can say about its thread: that it will block, or that it must not change. */
#include <treadle/sched.h>

#include "sched/events.h"
#include "sched/loan.h"
#include "sched/preempt.h"
#include "sched/replay.h"
#include "sched/turns.h"

ALWAYS_INLINE void announce(struct machine *m) {
    if (is_tracing()) {
        treadle__begin_absence(m, "system call");
    }
    store_relaxed(&m->announced_at, load_relaxed(&m->calls));
}

void treadle_syscall_enter(void) {
    struct machine *m = enter_first(ENTRY_STAYING);
    announce(m);
    leave(m);
}

void treadle_blocking_enter(void) {
    struct machine *m = enter_first(ENTRY_STAYING);
    announce(m);
    if (m->p && !is_sealed_replay()) {
        treadle__hand_off(m, HANDOFF_BLOCKED);
        treadle__preempt_after(m, CPU_WITHOUT_P);
    }
    leave(m);
}

void treadle_syscall_exit(void) {
    struct machine *m = enter_first(ENTRY_STAYING);
    if (unlikely(!m->p) && m->is_worker) {
        treadle__regain_processor(m);
    } else if (is_tracing()) {
        treadle__end_absence(m->p, m);
    }
    leave(m);
}

void treadle_lock_thread(void) {
    struct machine *m = enter_first(ENTRY_STAYING);
    if (m->is_worker) {
        m->thread_locks++;
        m->g->thread = m;
    }
    leave(m);
}

void treadle_unlock_thread(void) {
    struct machine *m = enter_first(ENTRY_STAYING);
    if (m->thread_locks > 0 && --m->thread_locks == 0) {
        m->g->thread = NULL;
    }
    leave(m);
}
