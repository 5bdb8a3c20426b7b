/* The loan: a worker uses its P only inside the runtime. While it runs its goroutine's own code,
 * another thread may seize the P, to take a goroutine from it or to take it away.
 *
 *   M:       inside = true;        compiler fence;     if (request) slow path
 *   seizer:  request |= SEIZING;   fence all threads;  if (inside) give up
 *
 * At least one sees the other's store. If the M enters after the seizer has looked, one CAS
 * decides: the M clears SEIZING, or the seizer turns it into SEIZED, which the M waits out. An M
 * has one seizer at a time, so a cleared SEIZING cannot come back under the same seizer.
 *
 * Inside, a thread is never preempted and `m->p` does not change unless it waits. `m->p` may be
 * NULL: on a plain thread, and on a worker whose P was taken while it was blocked. Code inside must
 * not call malloc, stdio or the program, whose locks a preempted goroutine may hold, and must not
 * enter again. */
#ifndef TREADLE_SCHED_LOAN_H
#define TREADLE_SCHED_LOAN_H

#include "os/sanitizer.h"
#include "sched/machine.h"

enum entry {
    ENTRY_STAYING,  /* the call cannot wait, so the goroutine keeps its thread */
    ENTRY_WAITING,  /* it can, so the goroutine may yield and come back on another */
    ENTRY_UNSEEN,   /* as ENTRY_STAYING, but no step of a seeded run: the caller holds a lock */
    ENTRY_YIELDING, /* the goroutine is about to give way in any case */
};

ALWAYS_INLINE enum entry entry_for(treadle_deadline deadline) {
    return deadline.ns == 0 ? ENTRY_STAYING : ENTRY_WAITING;
}

/* Returns the M on which the caller is now inside. */
struct machine *treadle__enter(enum entry entry);

/* The two halves of an entry, for the hottest calls. If the first fails, the second must follow. */
ALWAYS_INLINE bool try_enter(struct machine *m) {
    if (unlikely(!m)) {
        return false;
    }
    race_ignore_accesses(true);
    store_relaxed(&m->inside, true);
    add_unshared(&m->calls, 1);
    compiler_fence();
    return likely(load_acquire(&m->request) == 0); /* pairs with treadle__unseize() */
}

struct machine *treadle__enter_slowly(enum entry entry);

/* treadle__enter(), inlined. Only for the first entry of a public function: see treadle__self. */
ALWAYS_INLINE struct machine *enter_first(enum entry entry) {
    struct machine *m = treadle__self;
    return try_enter(m) ? m : treadle__enter_slowly(entry);
}

ALWAYS_INLINE void leave(struct machine *m) {
    store_release(&m->inside, false); /* pairs with the load in treadle__seize() */
    race_ignore_accesses(false);
}

/* Gains sole use of `p`, if `m` holds it and is outside the runtime. It takes microseconds. */
bool treadle__seize(struct machine *m, struct processor *p);
void treadle__unseize(struct machine *m);

#endif
