#include "sched/machine.h"

#include "os/clock.h"

THREAD_LOCAL struct machine *treadle__self;

struct plain_thread {
    struct machine m;
    struct goroutine g;
};

/* Aligned by hand: on AArch64, glibc's dlopen has no room for a thread-local on a cache line. */
static THREAD_LOCAL char plain_thread_room[sizeof(struct plain_thread) + CACHE_LINE];

void treadle__machine_init(struct machine *m) {
    m->bias_tag = NO_BIAS_TAG;
    m->random = (uint64_t)treadle__os_now() ^ ((uintptr_t)m << 16);
    m->errno_slot = &errno;
    treadle__self = m;
}

NOINLINE struct machine *treadle__machine(void) {
    compiler_fence(); /* or callers might reuse an earlier result */
    if (unlikely(!treadle__self)) {
        struct plain_thread *plain = (void *)round_up((uintptr_t)plain_thread_room, CACHE_LINE);
        plain->m.g = &plain->g;
        plain->g.thread = &plain->m;
        treadle__machine_init(&plain->m);
    }
    return treadle__self;
}
