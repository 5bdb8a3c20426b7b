/* The runtime's own lock, and the order in which its locks nest.
 *
 * Holders run briefly and are never preempted by the runtime, so waiters back off rather than
 * queue. Unlocking is then a plain store, which is also the last access to the lock. */
#ifndef TREADLE_OS_LOCK_H
#define TREADLE_OS_LOCK_H

#include "os/base.h"

/* A thread takes locks in this order only, and one of a rank at a time. Debug builds check it. */
enum lock_rank {
    RANK_TIMERS, /* a P's timer wheel; its callbacks run under it */
    RANK_GROUP,  /* objects that reach into channels, such as groups */
    RANK_OBJECT, /* a channel, a mutex or any other thing to wait on */
    LATCH_RANKS, /* the ranks above are those of latches */
    RANK_SLEEPERS = LATCH_RANKS,
    RANK_SCHED,
    RANK_STACKS,
    RANK_GUARDS,
    RANK_SPANS,
    RANK_LISTING,
    RANK_LEAF, /* nothing is taken under it */
};

#ifdef NDEBUG
#define lock_order_enter(rank) ((void)(rank))
#define lock_order_leave(rank) ((void)(rank))
#else
void treadle__lock_order_enter(enum lock_rank rank);
void treadle__lock_order_leave(enum lock_rank rank);
#define lock_order_enter(rank) treadle__lock_order_enter(rank)
#define lock_order_leave(rank) treadle__lock_order_leave(rank)
#endif

/* One pause in a loop that awaits another thread: longer each time, and in the end off the CPU,
 * which that thread may need. `*attempts` starts at zero. */
void treadle__back_off(unsigned *attempts);

struct spinlock {
    atomic_bool held;
};

void treadle__spinlock_contend(struct spinlock *lock);

ALWAYS_INLINE bool spinlock_grab(struct spinlock *lock) {
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

ALWAYS_INLINE void spinlock_acquire(struct spinlock *lock, enum lock_rank rank) {
    lock_order_enter(rank);
    if (unlikely(!spinlock_grab(lock))) {
        treadle__spinlock_contend(lock);
    }
}

/* Gives up after some microseconds. */
bool treadle__spinlock_try(struct spinlock *lock, enum lock_rank rank);

ALWAYS_INLINE void spinlock_release(struct spinlock *lock, enum lock_rank rank) {
    lock_order_leave(rank);
    store_release(&lock->held, false);
}

#endif
