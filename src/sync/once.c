/* Once, in one word:
 *
 *   FRESH  -->  RUNNING, with the address of the newest waiter if any  -->  DONE
 *
 * The exchange that stores DONE takes the waiters with it, and is the last access to the once. */
#include <treadle/sync.h>

#include "os/keep_errno.h"
#include "os/report.h"
#include "sched/loan.h"
#include "sched/wait.h"

enum { FRESH, DONE = TREADLE_ONCE_DONE_, RUNNING = 2 };

struct __attribute__((may_alias)) once {
    _Atomic uint64_t word;
    struct goroutine *_Atomic runner;
};

static_assert(sizeof(struct once) <= sizeof(treadle_once), "it lives in the user's struct");

struct latecomer {
    struct goroutine *g;
    uint64_t word_before;
};

static void wait_until_done(struct once *once) {
    /* IN_SEVERAL makes the wait one that can be withdrawn. */
    struct wait_terms terms = {"once", NEVER, WAIT_IGNORING_CANCEL | WAIT_IN_SEVERAL};
    struct machine *m = treadle__enter(ENTRY_WAITING);
    struct latecomer me = {.g = m->g};
    uint64_t word = load_acquire(&once->word);
    treadle__wait_begin(m, terms);
    do {
        me.word_before = word;
    } while (word != DONE &&
             !atomic_compare_exchange_weak(&once->word, &word, (uintptr_t)&me | RUNNING));
    if (word == DONE) {
        treadle__wait_withdraw(me.g);
    } else {
        treadle__wait_finish(&m, terms);
    }
    leave(m);
}

static void wake_latecomers(uint64_t word) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    struct queue woken = {0};
    while (word != RUNNING) {
        const struct latecomer *newest = (const struct latecomer *)(uintptr_t)(word - RUNNING);
        word = newest->word_before;
        store_relaxed(&newest->g->outcome, WAIT_CLAIMED); /* Nothing else can end its wait. */
        queue_push(&woken, newest->g);
    }
    treadle__wake_all(m, &woken);
    leave(m);
}

/* The parentheses keep the header's macro away. */
void(treadle_once_do)(treadle_once *once, void (*fn)(void *), void *arg) {
    struct once *inner = (struct once *)once;
    uint64_t word = load_acquire(&inner->word);
    if (word == FRESH && atomic_compare_exchange_strong(&inner->word, &word, RUNNING)) {
        KEEP_ERRNO;
        store_relaxed(&inner->runner, current_goroutine());
        fn(arg);
        race_release(&inner->word);
        word = atomic_exchange(&inner->word, DONE);
        if (word != RUNNING) {
            wake_latecomers(word);
        }
    } else if (word != DONE) {
        if (load_relaxed(&inner->runner) == current_goroutine()) {
            treadle__fatal("a once was used by its own function");
        }
        wait_until_done(inner);
    }
    race_acquire(&inner->word);
}
