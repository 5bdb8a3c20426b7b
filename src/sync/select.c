/* Select holds one latch at a time, and usually takes only that of the case it chooses.
 *
 * It reads each channel's readiness without the latch, picks one ready case at random, and tries
 * it. With none ready it joins every queue in turn. A channel found ready meanwhile makes it
 * withdraw and start over, unless an earlier one has claimed it already. */
#include <limits.h>
#include <stdlib.h>

#include "os/report.h"
#include "sched/loan.h"
#include "sched/ready.h"
#include "sync/chan.h"

enum { WAITERS_ON_STACK = 16, FEW_READY = 4, NOT_CHOSEN = 1, START_OVER = -EAGAIN };

struct survey {
    uint32_t ready;
    int chosen;
    size_t taken; /* a sum that changes whenever a case's readiness is used up */
};

/* Asked after a look at its queues, which a close empties. */
ALWAYS_INLINE bool looks_closed(const treadle_chan *chan) {
    atomic_thread_fence(memory_order_acquire); /* pairs with the one in treadle__chan_close() */
    return load_relaxed(&chan->closed);
}

/* Both counts only grow, so in this order "not ready" was true at the second load. */
ALWAYS_INLINE bool looks_ready(const treadle_chan *chan, treadle_op op, size_t *taken) {
    if (op == TREADLE_RECV) {
        size_t received = load_acquire(&chan->received);
        *taken += received;
        return load_acquire(&chan->sent) != received || !list_is_empty(&chan->senders) ||
               looks_closed(chan) ||
               load_relaxed(&chan->signal) == SIGNAL_RAISED; /* a try lowers it */
    }
    size_t sent = load_acquire(&chan->sent);
    *taken += sent;
    return sent - load_acquire(&chan->received) != chan->capacity ||
           !list_is_empty(&chan->receivers) || looks_closed(chan);
}

ALWAYS_INLINE struct survey survey(struct machine *m, const treadle_case *cases, size_t n) {
    struct survey found = {0};
    for (size_t i = 0; i < n; i++) {
        if (unlikely(cases[i].op != TREADLE_RECV && cases[i].op != TREADLE_SEND)) {
            treadle__fatal("case %zu of a select is neither TREADLE_RECV nor TREADLE_SEND", i);
        }
        if (cases[i].chan && looks_ready(cases[i].chan, cases[i].op, &found.taken)) {
            found.chosen = random_below(m, ++found.ready) == 0 ? (int)i : found.chosen;
        }
    }
    return found;
}

ALWAYS_INLINE bool try_case(struct machine *m, treadle_case *chosen) {
    treadle_chan *chan = chosen->chan;
    struct goroutine *partner = NULL;
    latch_acquire(m, &chan->latch, RANK_OBJECT);
    int result = chan_try(chan, chosen->op, chosen->elem, &partner);
    chan_unlatch(m, chan, chosen->op);
    if (result == WOULD_WAIT) {
        return false;
    }
    chosen->result = result;
    if (partner) {
        wake(m, partner);
    }
    return true;
}

static struct list *queue_of(const treadle_case *one) {
    return one->op == TREADLE_SEND ? &one->chan->senders : &one->chan->receivers;
}

static struct list *partners_of(const treadle_case *one) {
    return one->op == TREADLE_SEND ? &one->chan->receivers : &one->chan->senders;
}

/* Such a waiter makes a case look ready, and to find them one by one would cost a survey each. */
static NOINLINE void drop_ended_waits(struct machine *m, const treadle_case *cases, size_t n) {
    for (const treadle_case *one = cases; one < cases + n; one++) {
        if (one->chan && !list_is_empty(partners_of(one))) {
            latch_acquire(m, &one->chan->latch, RANK_OBJECT);
            waiters_drop_ended(partners_of(one));
            latch_release(m, &one->chan->latch, RANK_OBJECT);
        }
    }
}

/* Under the latch. The caller's own waiters, on the other side of a channel, are no partners. */
static bool is_ready(const treadle_case *one, const struct goroutine *self) {
    const treadle_chan *chan = one->chan;
    bool sends = one->op == TREADLE_SEND;
    if (load_relaxed(&chan->closed) || chan_length(chan) != (sends ? chan->capacity : 0)) {
        return true;
    }
    const struct list *partners = partners_of(one);
    struct link *link = list_first(partners);
    while (link && waiter_of(link)->g == self) {
        link = list_next(partners, link);
    }
    return link;
}

/* Partners take the first waiter, so one picked at random stands for all the cases that share its
 * queue. Until it is chosen, its result counts them. */
static void join_queue(struct machine *m, struct list *queue, struct waiter *waiter) {
    struct link *first = list_first(queue);
    struct waiter *last = first ? waiter_of(first->previous) : NULL;
    if (unlikely(last && last->g == waiter->g)) {
        waiter->result = ++last->result;
        if (random_below(m, (uint32_t)waiter->result) != 0) {
            return;
        }
        list_remove(queue, &last->link);
    }
    list_push_back(queue, &waiter->link);
}

/* Returns how many cases it got through before one was ready. */
static size_t join_queues(struct machine *m, treadle_case *cases, size_t n,
                          struct waiter *waiters) {
    for (size_t i = 0; i < n; i++) {
        treadle_chan *chan = cases[i].chan;
        waiters[i] = (struct waiter){.g = m->g, .data = cases[i].elem, .result = NOT_CHOSEN};
        if (chan) {
            latch_acquire(m, &chan->latch, RANK_OBJECT);
            bool ready = is_ready(&cases[i], m->g);
            if (!ready) {
                chan_race_on_wait(queue_of(&cases[i]), m->g);
                join_queue(m, queue_of(&cases[i]), &waiters[i]);
            }
            if (!ready && cases[i].op == TREADLE_SEND) {
                chan_raise_signal(chan);
            }
            latch_release(m, &chan->latch, RANK_OBJECT);
            if (ready) {
                return i;
            }
        }
    }
    return n;
}

static int wait_for_any(struct machine **m, treadle_case *cases, size_t n, struct waiter *waiters,
                        int64_t deadline) {
    struct wait_terms terms = {"select", deadline, WAIT_IN_SEVERAL};
    treadle__wait_begin(*m, terms);
    size_t joined = join_queues(*m, cases, n, waiters);
    int result =
        joined < n && treadle__wait_withdraw((*m)->g) ? START_OVER : treadle__wait_finish(m, terms);
    for (size_t i = 0; i < joined; i++) {
        if (waiters[i].result < NOT_CHOSEN) {
            cases[i].result = waiters[i].result;
            result = (int)i;
        } else if (cases[i].chan) {
            treadle__waiter_retract(*m, &cases[i].chan->latch, queue_of(&cases[i]), &waiters[i]);
        }
    }
    return result;
}

/* For a select that found nothing ready. Returns START_OVER, or its result. */
static NOINLINE int select_slowly(struct machine **m, treadle_case *cases, size_t n,
                                  int64_t deadline, size_t taken) {
    if (treadle__wait_has_expired(*m, deadline)) {
        /* Two surveys that agree prove a moment at which no case was ready. */
        struct survey again = survey(*m, cases, n);
        return again.ready == 0 && again.taken == taken ? -ETIMEDOUT : START_OVER;
    }
    if (n <= WAITERS_ON_STACK) {
        struct waiter waiters[WAITERS_ON_STACK];
        return wait_for_any(m, cases, n, waiters, deadline);
    }
    int errno_before = *(*m)->errno_slot;
    leave(*m);
    struct waiter *waiters = malloc(n * sizeof *waiters);
    *m = treadle__enter(ENTRY_WAITING);
    int result = waiters ? wait_for_any(m, cases, n, waiters, deadline) : -ENOMEM;
    leave(*m);
    free(waiters);
    *m = treadle__enter(ENTRY_WAITING);
    *(*m)->errno_slot = errno_before;
    return result;
}

int treadle_select(treadle_case *cases, size_t n, treadle_deadline deadline) {
    if (n > INT_MAX / 2) {
        return -EINVAL;
    }
    struct machine *m = enter_first(entry_for(deadline));
    int result = START_OVER;
    while (result == START_OVER) {
        struct survey found = survey(m, cases, n);
        if (is_cancelled(m->g, deadline.ns)) {
            result = -ECANCELED;
        } else if (likely(found.ready > 0)) {
            result = try_case(m, &cases[found.chosen]) ? found.chosen : START_OVER;
            if (unlikely(result == START_OVER && found.ready > FEW_READY)) {
                drop_ended_waits(m, cases, n);
            }
        } else {
            struct machine *moved = m;
            result = select_slowly(&moved, cases, n, deadline.ns, found.taken);
            m = moved;
        }
    }
    leave(m);
    return result;
}
