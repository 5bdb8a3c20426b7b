#include "os/lock.h"

#include "os/clock.h"
#include "os/report.h"
#include "os/thread.h"

enum { DOUBLINGS = 5, SPINS = 16, YIELDS = 16 };

void treadle__back_off(unsigned *attempts) {
    unsigned attempt = (*attempts)++;
    if (attempt < SPINS) {
        for (unsigned i = 2U << (attempt < DOUBLINGS ? attempt : DOUBLINGS); i > 0; i--) {
            cpu_relax();
        }
    } else if (attempt < SPINS + YIELDS) {
        treadle__os_yield();
    } else {
        treadle__os_sleep(50 *
                          TREADLE_US); /* a yield does nothing for a thread of lower priority */
    }
}

static bool grab_if_free(struct spinlock *lock) {
    return !load_relaxed(&lock->held) && spinlock_grab(lock);
}

void treadle__spinlock_contend(struct spinlock *lock) {
    unsigned attempts = 0;
    do {
        treadle__back_off(&attempts);
    } while (!grab_if_free(lock));
}

bool treadle__spinlock_try(struct spinlock *lock, enum lock_rank rank) {
    for (unsigned attempts = 0; attempts < SPINS; treadle__back_off(&attempts)) {
        if (grab_if_free(lock)) {
            lock_order_enter(rank);
            return true;
        }
    }
    return false;
}

#ifndef NDEBUG
static THREAD_LOCAL unsigned held_ranks;

NOINLINE void treadle__lock_order_enter(enum lock_rank rank) {
    if (held_ranks >> rank) {
        treadle__fatal("lock of rank %d taken under the ranks in mask %#x", rank, held_ranks);
    }
    held_ranks |= 1U << rank;
}

NOINLINE void treadle__lock_order_leave(enum lock_rank rank) {
    held_ranks &= ~(1U << rank);
}
#endif
