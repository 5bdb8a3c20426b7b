#include "sched/machine.h"

#include "os/clock.h"

_Thread_local struct machine *treadle__self __attribute__((tls_model("initial-exec")));

static _Thread_local struct {
    struct machine m;
    struct goroutine g;
} plain_thread __attribute__((tls_model("initial-exec")));

void treadle__machine_init(struct machine *m) {
    m->bias_tag = NO_BIAS_TAG;
    m->random = (uint64_t)treadle__os_now() ^ ((uintptr_t)m << 16);
    m->errno_slot = &errno;
    treadle__self = m;
}

NOINLINE struct machine *treadle__machine(void) {
    compiler_fence(); /* or callers might reuse an earlier result */
    if (unlikely(!treadle__self)) {
        plain_thread.m.g = &plain_thread.g;
        plain_thread.g.thread = &plain_thread.m;
        treadle__machine_init(&plain_thread.m);
    }
    return treadle__self;
}
