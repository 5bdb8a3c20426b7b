/* One word holds the count and two flags, so that counting is a single CAS.
 *
 * LOCKED guards the queue of waiters, and freezes the word. HAS_WAITERS makes the decrement to zero
 * take that lock and empty the queue. The store that then unlocks shows the zero, and is the last
 * access to the wait group. */
#include <treadle/sync.h>

#include "os/report.h"
#include "sched/loan.h"
#include "sched/wait.h"

enum { LOCKED = 1, HAS_WAITERS = 2, FLAGS = LOCKED | HAS_WAITERS, COUNT_SHIFT = 2 };
enum { FIRST_BACK_OFF = 3 };

static const int64_t COUNT_LIMIT = INT64_C(1) << 61;

struct __attribute__((may_alias)) waitgroup {
    _Atomic uint64_t word;
    struct list waiters;
};

static_assert(sizeof(struct waitgroup) <= sizeof(treadle_waitgroup),
              "it lives in the user's struct");

ALWAYS_INLINE int64_t count_in(uint64_t word) {
    return (int64_t)(word >> COUNT_SHIFT);
}

ALWAYS_INLINE bool can_add(uint64_t word, int64_t n) {
    return n >= -count_in(word) && n < COUNT_LIMIT - count_in(word);
}

ALWAYS_INLINE uint64_t with_added(uint64_t word, int64_t n) {
    return word + ((uint64_t)n << COUNT_SHIFT);
}

/* Inside the runtime. Returns the word, without LOCKED. */
static uint64_t lock_word(struct waitgroup *group) {
    for (unsigned attempts = 0;; treadle__back_off(&attempts)) {
        uint64_t word = load_relaxed(&group->word) & ~(uint64_t)LOCKED;
        if (atomic_compare_exchange_strong(&group->word, &word, word | LOCKED)) {
            return word;
        }
    }
}

static void unlock_word(struct waitgroup *group, uint64_t word) {
    store_release(&group->word,
                  (word & ~(uint64_t)FLAGS) | (list_is_empty(&group->waiters) ? 0 : HAS_WAITERS));
}

static NOINLINE void add_under_lock(struct waitgroup *group, int64_t n) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    struct queue woken = {0};
    uint64_t word = lock_word(group);
    bool is_valid = can_add(word, n);
    word = is_valid ? with_added(word, n) : word;
    if (count_in(word) == 0) {
        treadle__waiters_claim_all(&group->waiters, 0, &woken);
    }
    unlock_word(group, word);
    treadle__wake_all(m, &woken);
    leave(m);
    if (!is_valid) {
        treadle__fatal(n < 0 ? "negative wait group count" : "wait group count too large");
    }
}

ALWAYS_INLINE bool needs_lock(uint64_t word, int64_t n) {
    return unlikely((word & LOCKED) || !can_add(word, n) || with_added(word, n) == HAS_WAITERS);
}

ALWAYS_INLINE bool try_add(struct waitgroup *group, int64_t n) {
    uint64_t word = load_relaxed(&group->word);
    if (needs_lock(word, n)) {
        add_under_lock(group, n);
        return true;
    }
    return atomic_compare_exchange_strong(&group->word, &word, with_added(word, n));
}

/* Standing back lets the winner keep the cache line for a run of changes. */
static NOINLINE void add_contended(struct waitgroup *group, int64_t n) {
    unsigned attempts = FIRST_BACK_OFF;
    do {
        treadle__back_off(&attempts);
    } while (!try_add(group, n));
}

/* It enters the runtime only to wake. */
ALWAYS_INLINE void add(struct waitgroup *group, int64_t n) {
    if (n < 0) {
        race_release(group);
    }
    if (unlikely(!try_add(group, n))) {
        add_contended(group, n);
    }
}

void treadle_waitgroup_add(treadle_waitgroup *group, int64_t n) {
    add((struct waitgroup *)group, n);
}

void treadle_waitgroup_done(treadle_waitgroup *group) {
    add((struct waitgroup *)group, -1);
}

static int wait_for_zero(struct machine **m, struct waitgroup *group, int64_t deadline) {
    struct wait_terms terms = {"wait group", deadline, 0};
    struct waiter waiter = {.g = (*m)->g};
    uint64_t word = lock_word(group);
    if (count_in(word) == 0 || treadle__wait_has_expired(*m, deadline)) {
        unlock_word(group, word);
        return count_in(word) == 0 ? 0 : -ETIMEDOUT;
    }
    treadle__wait_begin(*m, terms);
    list_push_back(&group->waiters, &waiter.link);
    unlock_word(group, word);

    int error = treadle__wait_finish(m, terms);
    if (error) {
        word = lock_word(group);
        if (waiter.link.next) {
            list_remove(&group->waiters, &waiter.link);
        }
        unlock_word(group, word);
    }
    return error;
}

int treadle_waitgroup_wait(treadle_waitgroup *group, treadle_deadline deadline) {
    struct waitgroup *inner = (struct waitgroup *)group;
    struct machine *m = enter_first(entry_for(deadline));
    int error = 0;
    if (is_cancelled(m->g, deadline.ns)) {
        error = -ECANCELED;
    } else if (load_acquire(&inner->word) != 0) {
        error = wait_for_zero(&m, inner, deadline.ns);
    }
    if (!error) {
        race_acquire(inner);
    }
    leave(m);
    return error;
}
