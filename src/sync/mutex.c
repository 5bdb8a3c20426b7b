/* All of a mutex is under its latch, so on one P it needs no atomic instruction.
 *
 * An unlock wakes the first waiter to compete with newcomers, who are running already and usually
 * win. A waiter that has lost for STARVATION makes the mutex `starving`. Unlocks then hand it down
 * the queue, still locked, until it reaches one who has not waited that long.
 *
 * Invariant: if it is unlocked and has waiters, a woken one is on its way. */
#include "sync/mutex.h"

#include "os/cpus.h"
#include "os/report.h"
#include "sched/clock.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sched/wait.h"

enum { SPINS = 6 };
enum { WAKING = 1U << 0, STARVING = 1U << 1 };
enum { TRY_AGAIN, HANDED_OVER };

static const int64_t STARVATION = TREADLE_MS;

struct __attribute__((may_alias)) mutex {
    struct latch latch;
    atomic_bool locked; /* read without the latch by those who spin */
    uint8_t flags;
    struct list waiters;
};

static_assert(sizeof(struct mutex) <= sizeof(treadle_mutex), "it lives in the user's struct");

ALWAYS_INLINE bool take_if_free(struct mutex *mutex) {
    if (load_relaxed(&mutex->locked)) {
        return false;
    }
    store_relaxed(&mutex->locked, true);
    race_acquire(mutex);
    return true;
}

/* The holder may be running on another CPU, and this one has nothing better to do. */
static bool may_spin(const struct machine *m, const struct mutex *mutex) {
    int busy = load_relaxed(&treadle__sched.procs) - load_relaxed(&treadle__sched.idle_count);
    return !(mutex->flags & STARVING) && treadle__os_known_cpus() > 1 &&
           (!m->p || (busy > 1 && !processor_has_work(m->p)));
}

/* The latch is held, before and after. */
static bool spin_for(struct machine *m, struct mutex *mutex) {
    for (unsigned attempts = 0; attempts < SPINS && may_spin(m, mutex);) {
        latch_release(m, &mutex->latch, RANK_OBJECT);
        do {
            treadle__back_off(&attempts);
        } while (attempts < SPINS && load_relaxed(&mutex->locked));
        latch_acquire(m, &mutex->latch, RANK_OBJECT);
        if (take_if_free(mutex)) {
            return true;
        }
    }
    return false;
}

/* The latch is held. Returns the M on which the caller has the mutex. */
static struct machine *lock_latched(struct machine *m, struct mutex *mutex) {
    struct wait_terms terms = {"mutex", NEVER, WAIT_IGNORING_CANCEL};
    int64_t since = 0;
    while (!take_if_free(mutex) && (since || !spin_for(m, mutex))) {
        int64_t now = program_now();
        since = since ? since : now;
        mutex->flags |= now - since >= STARVATION ? STARVING : 0;
        struct waiter waiter = {.data = &since};
        if (treadle__wait_in(&m, &mutex->latch, &mutex->waiters, &waiter, terms) == HANDED_OVER) {
            return m;
        }
        terms.flags |= WAIT_AT_FRONT;
        latch_acquire(m, &mutex->latch, RANK_OBJECT);
        mutex->flags &= ~WAKING;
    }
    latch_release(m, &mutex->latch, RANK_OBJECT);
    return m;
}

/* How far a quick path got before it had to give up. Each way out is a tail call, so that the quick
 * paths need no stack frame. */
enum progress { HALF_ENTERED, HALF_LATCHED, LATCHED };

ALWAYS_INLINE struct machine *finish_latching(struct machine *m, struct mutex *mutex,
                                              enum progress progress, enum entry entry) {
    if (progress == HALF_ENTERED) {
        m = treadle__enter_slowly(entry);
        latch_acquire(m, &mutex->latch, RANK_OBJECT);
    } else if (progress == HALF_LATCHED) {
        treadle__latch_acquire_unbiased(m, &mutex->latch, RANK_OBJECT);
    }
    return m;
}

static NOINLINE void lock_slowly(struct mutex *mutex, struct machine *m, enum progress progress) {
    leave(lock_latched(finish_latching(m, mutex, progress, ENTRY_WAITING), mutex));
}

ALWAYS_INLINE void lock_quickly(struct mutex *mutex, struct machine *m, bool by_bias) {
    if (likely(take_if_free(mutex))) {
        latch_release_as(m, &mutex->latch, RANK_OBJECT, by_bias);
        leave(m);
    } else {
        lock_slowly(mutex, m, LATCHED);
    }
}

void treadle_mutex_lock(treadle_mutex *mutex) {
    struct mutex *inner = (struct mutex *)mutex;
    struct machine *m = treadle__self;
    if (!try_enter(m)) {
        lock_slowly(inner, m, HALF_ENTERED);
    } else if (latch_try_bias(m, &inner->latch, RANK_OBJECT)) {
        lock_quickly(inner, m, true);
    } else if (latch_try_unbiased(m, &inner->latch, RANK_OBJECT)) {
        lock_quickly(inner, m, false);
    } else {
        lock_slowly(inner, m, HALF_LATCHED);
    }
}

bool treadle_mutex_trylock(treadle_mutex *mutex) {
    struct mutex *inner = (struct mutex *)mutex;
    struct machine *m = enter_first(ENTRY_STAYING);
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    bool taken = take_if_free(inner);
    latch_release(m, &inner->latch, RANK_OBJECT);
    leave(m);
    return taken;
}

ALWAYS_INLINE bool must_wake(const struct mutex *mutex) {
    return !list_is_empty(&mutex->waiters) && !(mutex->flags & WAKING);
}

/* The latch is held. Returns whom to wake, if anyone. */
static struct goroutine *pass_on(struct mutex *mutex) {
    if (!must_wake(mutex)) {
        store_relaxed(&mutex->locked, false);
        return NULL;
    }
    bool hands_over = mutex->flags & STARVING;
    struct waiter *first =
        waiter_claim_first(&mutex->waiters, hands_over ? HANDED_OVER : TRY_AGAIN);
    if (!hands_over) {
        store_relaxed(&mutex->locked, false);
        mutex->flags |= WAKING;
    } else if (list_is_empty(&mutex->waiters) ||
               program_now() - *(const int64_t *)first->data < STARVATION) {
        mutex->flags &= ~STARVING;
    }
    return first->g;
}

/* Releases the latch too. Returns whether it was locked. */
ALWAYS_INLINE bool unlock_latched(struct machine *m, struct mutex *mutex) {
    race_release(mutex);
    bool was_locked = load_relaxed(&mutex->locked);
    struct goroutine *next = was_locked ? pass_on(mutex) : NULL;
    latch_release(m, &mutex->latch, RANK_OBJECT);
    if (next) {
        wake(m, next);
    }
    return was_locked;
}

bool treadle__mutex_release(struct machine *m, treadle_mutex *mutex) {
    struct mutex *inner = (struct mutex *)mutex;
    latch_acquire(m, &inner->latch, RANK_OBJECT);
    return unlock_latched(m, inner);
}

static NOINLINE void unlock_slowly(struct mutex *mutex, struct machine *m, enum progress progress) {
    m = finish_latching(m, mutex, progress, ENTRY_STAYING);
    bool was_locked = unlock_latched(m, mutex);
    leave(m);
    if (!was_locked) {
        treadle__fatal("unlock of an unlocked mutex");
    }
}

ALWAYS_INLINE void unlock_quickly(struct mutex *mutex, struct machine *m, bool by_bias) {
    if (likely(load_relaxed(&mutex->locked) && !must_wake(mutex))) {
        race_release(mutex);
        store_relaxed(&mutex->locked, false);
        latch_release_as(m, &mutex->latch, RANK_OBJECT, by_bias);
        leave(m);
    } else {
        unlock_slowly(mutex, m, LATCHED);
    }
}

void treadle_mutex_unlock(treadle_mutex *mutex) {
    struct mutex *inner = (struct mutex *)mutex;
    struct machine *m = treadle__self;
    if (!try_enter(m)) {
        unlock_slowly(inner, m, HALF_ENTERED);
    } else if (latch_try_bias(m, &inner->latch, RANK_OBJECT)) {
        unlock_quickly(inner, m, true);
    } else if (latch_try_unbiased(m, &inner->latch, RANK_OBJECT)) {
        unlock_quickly(inner, m, false);
    } else {
        unlock_slowly(inner, m, HALF_LATCHED);
    }
}
