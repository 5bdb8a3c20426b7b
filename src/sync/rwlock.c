/* All of a readers-writer lock is under its latch. It is handed over, so the woken hold it already.
 *
 * The phases alternate: a writer that leaves lets in all the readers who wait, and the last reader
 * to leave lets in the writer. Further writers wait for a mutex, where they hold back no reader. If
 * they did, then under load every reader would wait for a hand-over, and the queue never clear.
 *
 * Invariants: readers wait only while a writer holds it or waits; writers only while it is held. */
#include <treadle/sync.h>

#include "os/report.h"
#include "sched/loan.h"
#include "sched/wait.h"

enum { A_WRITER = -1 };

struct __attribute__((may_alias)) rwlock {
    struct latch latch;
    int64_t holders; /* the number of readers, or A_WRITER */
    struct list readers, writers;
    treadle_mutex next_writer; /* held by the one in `writers` */
};

static_assert(sizeof(struct rwlock) <= sizeof(treadle_rwlock), "it lives in the user's struct");

enum mode { READING, WRITING };

/* For ThreadSanitizer: readers are not ordered among themselves. */
ALWAYS_INLINE void follow_earlier_holders(const struct rwlock *lock, enum mode mode) {
    race_acquire(&lock->writers);
    if (mode == WRITING) {
        race_acquire(&lock->readers);
    }
}

ALWAYS_INLINE bool admit(struct rwlock *lock, enum mode mode) {
    if (mode == WRITING ? lock->holders != 0
                        : lock->holders == A_WRITER || !list_is_empty(&lock->writers)) {
        return false;
    }
    lock->holders = mode == WRITING ? A_WRITER : lock->holders + 1;
    follow_earlier_holders(lock, mode);
    return true;
}

/* The latch is held. Leaves the runtime. */
static NOINLINE void wait_for_turn(struct machine *m, struct rwlock *lock, enum mode mode) {
    struct wait_terms terms = {mode == WRITING ? "rwlock write" : "rwlock read", NEVER,
                               WAIT_IGNORING_CANCEL};
    struct waiter waiter = {0};
    treadle__wait_in(&m, &lock->latch, mode == WRITING ? &lock->writers : &lock->readers, &waiter,
                     terms);
    follow_earlier_holders(lock, mode);
    leave(m);
}

ALWAYS_INLINE bool acquire(treadle_rwlock *outer, enum mode mode, enum entry entry) {
    struct rwlock *lock = (struct rwlock *)outer;
    struct machine *m = enter_first(entry);
    latch_acquire(m, &lock->latch, RANK_OBJECT);
    bool admitted = admit(lock, mode);
    if (unlikely(!admitted) && entry == ENTRY_WAITING) {
        wait_for_turn(m, lock, mode);
        return true;
    }
    latch_release(m, &lock->latch, RANK_OBJECT);
    leave(m);
    return admitted;
}

/* The latch is held, and the lock is free. Leaves the runtime. */
static NOINLINE void hand_over(struct machine *m, struct rwlock *lock, enum mode ended) {
    struct queue woken = {0};
    if (ended == WRITING && !list_is_empty(&lock->readers)) {
        treadle__waiters_claim_all(&lock->readers, 0, &woken);
        lock->holders = (int64_t)woken.length;
    } else {
        queue_push(&woken, waiter_claim_first(&lock->writers, 0)->g);
        lock->holders = A_WRITER;
    }
    latch_release(m, &lock->latch, RANK_OBJECT);
    treadle__wake_all(m, &woken);
    leave(m);
}

ALWAYS_INLINE void release(treadle_rwlock *outer, enum mode mode) {
    struct rwlock *lock = (struct rwlock *)outer;
    struct machine *m = enter_first(ENTRY_STAYING);
    latch_acquire(m, &lock->latch, RANK_OBJECT);
    if (unlikely(mode == WRITING ? lock->holders != A_WRITER : lock->holders <= 0)) {
        treadle__fatal("unlock of an rwlock that is not locked for %s",
                       mode == WRITING ? "writing" : "reading");
    }
    race_release(mode == WRITING ? &lock->writers : &lock->readers);
    lock->holders = mode == WRITING ? 0 : lock->holders - 1;
    if (unlikely(!list_is_empty(&lock->writers) || !list_is_empty(&lock->readers)) &&
        lock->holders == 0) {
        hand_over(m, lock, mode);
        return;
    }
    latch_release(m, &lock->latch, RANK_OBJECT);
    leave(m);
}

/* Not inlined, because the caller may have changed thread since its first entry. */
static NOINLINE void queue_to_write(treadle_rwlock *lock) {
    acquire(lock, WRITING, ENTRY_WAITING);
}

void treadle_rwlock_lock(treadle_rwlock *lock) {
    if (unlikely(!acquire(lock, WRITING, ENTRY_STAYING))) {
        treadle_mutex *next_writer = &((struct rwlock *)lock)->next_writer;
        treadle_mutex_lock(next_writer);
        queue_to_write(lock);
        treadle_mutex_unlock(next_writer);
    }
}

bool treadle_rwlock_trylock(treadle_rwlock *lock) {
    return acquire(lock, WRITING, ENTRY_STAYING);
}

void treadle_rwlock_unlock(treadle_rwlock *lock) {
    release(lock, WRITING);
}

void treadle_rwlock_read_lock(treadle_rwlock *lock) {
    acquire(lock, READING, ENTRY_WAITING);
}

bool treadle_rwlock_read_trylock(treadle_rwlock *lock) {
    return acquire(lock, READING, ENTRY_STAYING);
}

void treadle_rwlock_read_unlock(treadle_rwlock *lock) {
    release(lock, READING);
}
