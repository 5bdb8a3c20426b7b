/* Signals to channels. The signal handler notes the signal and raises an event descriptor; whoever
 * next looks at the poller sends to the subscribers. No thread or goroutine stands by. */
#include <treadle/signal.h>

#include "io/common.h"
#include "io/events.h"
#include "os/file.h"
#include "os/signal.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/sleepers.h"
#include "sync/chan.h"

enum { SIGNALS = 65, LAST_STANDARD_SIGNAL = 31 };

struct subscription {
    struct subscription *next;
    treadle_chan *chan;
};

/* Under the latch. A signal is claimed while it has subscribers, and `event` is open while any is.
 */
static struct {
    struct latch latch;
    int claimed;
    int polled_event;
    struct subscription *subscribers[SIGNALS];
    struct displaced earlier[SIGNALS];
} signals;

/* Shared with the signal handler. */
static atomic_int event = -1;
static atomic_int handlers_running;
static atomic_bool pending[SIGNALS];

static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)info;
    (void)context;
    atomic_store(&pending[signal], true);
    atomic_fetch_add(&handlers_running, 1);
    int fd = atomic_load(&event);
    if (fd >= 0) {
        treadle__os_event_raise(fd);
    }
    atomic_fetch_sub(&handlers_running, 1);
}

static void deliver(struct machine *m, struct queue *woken) {
    latch_acquire(m, &signals.latch, RANK_GROUP);
    for (int signal = 1; signal < SIGNALS; signal++) {
        if (signals.subscribers[signal] && atomic_exchange(&pending[signal], false)) {
            for (struct subscription *each = signals.subscribers[signal]; each; each = each->next) {
                (void)treadle__chan_offer(m, each->chan, &signal, woken);
            }
        }
    }
    latch_release(m, &signals.latch, RANK_GROUP);
}

static int open_event(void) {
    int fd = treadle__os_event_new();
    signals.polled_event = fd < 0 ? fd : treadle__poll_without_handle(fd, deliver);
    int error = signals.polled_event < 0 ? signals.polled_event : 0;
    if (!error) {
        atomic_store(&event, fd);
        treadle__expect_signals(true);
    } else if (fd >= 0) {
        treadle__os_close(fd);
    }
    return error;
}

static void close_event(void) {
    int fd = atomic_exchange(&event, -1);
    treadle__poller_remove(fd, signals.polled_event);
    treadle__expect_signals(false);
    /* A handler that began earlier must not write to a number that has been reused. It ends soon,
     * since no signal can halt or preempt it. */
    for (unsigned pauses = 0; atomic_load(&handlers_running);) {
        treadle__back_off(&pauses);
    }
    treadle__os_close(fd);
}

/* Removes the subscriptions of a channel, or of all, to a signal, or to all. Returns them. */
static struct subscription *detach(struct machine *m, const treadle_chan *chan, int only_signal) {
    struct subscription *detached = NULL;
    latch_acquire(m, &signals.latch, RANK_GROUP);
    for (int signal = 1; signal < SIGNALS; signal++) {
        struct subscription **link = &signals.subscribers[signal];
        if (!*link || (only_signal && signal != only_signal)) {
            continue;
        }
        for (struct subscription *each; (each = *link);) {
            if (chan && each->chan != chan) {
                link = &each->next;
                continue;
            }
            *link = each->next;
            each->next = detached;
            detached = each;
        }
        if (!signals.subscribers[signal]) {
            treadle__os_signal_restore(signal, on_signal, &signals.earlier[signal]);
            signals.claimed--;
        }
    }
    if (detached && signals.claimed == 0) {
        close_event();
    }
    latch_release(m, &signals.latch, RANK_GROUP);
    return detached;
}

static void free_subscriptions(struct subscription *first) {
    for (struct subscription *next; first; first = next) {
        next = first->next;
        treadle_chan_release(first->chan);
        free_keeping_errno(first);
    }
}

static void unsubscribe_all(void) {
    struct machine *m = treadle__enter(ENTRY_STAYING);
    struct subscription *detached = detach(m, NULL, 0);
    leave(m);
    free_subscriptions(detached);
}

static int attach(struct subscription *subscription, int signal) {
    static struct shutdown_hook hook = {.run = unsubscribe_all};
    struct subscription **first = &signals.subscribers[signal];
    for (const struct subscription *each = *first; each; each = each->next) {
        if (each->chan == subscription->chan) {
            return -EEXIST;
        }
    }
    if (!*first) {
        int error = signals.claimed ? 0 : open_event();
        if (error) {
            return error;
        }
        treadle__on_shutdown(&hook);
        signals.claimed++;
        atomic_store(&pending[signal], false);
        treadle__os_signal_claim(signal, on_signal, NONE_MAY_NEST, &signals.earlier[signal]);
    }
    subscription->next = *first;
    *first = subscription;
    return 0;
}

static bool can_subscribe_to(int signal) {
    switch (signal) {
    case SIGKILL:
    case SIGSTOP:
    case SIGURG:
    case SIGSEGV: /* to return from the handler of a fault is to repeat it */
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
        return false;
    default:
        return ((signal > 0 && signal <= LAST_STANDARD_SIGNAL) ||
                (signal >= SIGRTMIN && signal < SIGNALS)) &&
               !treadle__os_signal_is_reserved(signal);
    }
}

int treadle_signal_subscribe(treadle_chan *chan, int signal) {
    if (!chan || chan->elem_size != sizeof(int) || !can_subscribe_to(signal)) {
        return -EINVAL;
    }
    struct subscription *subscription = allocate_with_buffer(sizeof *subscription, 0);
    if (!subscription) {
        return -ENOMEM;
    }
    *subscription = (struct subscription){.chan = treadle_chan_retain(chan)};
    struct machine *m = treadle__enter(ENTRY_STAYING);
    int error = begin_visit(m);
    if (!error) {
        latch_acquire(m, &signals.latch, RANK_GROUP);
        error = attach(subscription, signal);
        latch_release(m, &signals.latch, RANK_GROUP);
        end_visit(m);
    }
    leave(m);
    if (error) {
        free_subscriptions(subscription);
    }
    return error == -EEXIST ? 0 : error;
}

int treadle_signal_unsubscribe(treadle_chan *chan, int signal) {
    struct subscription *detached = NULL;
    struct machine *m = treadle__enter(ENTRY_STAYING);
    if (chan && begin_visit_if_running(m)) {
        detached = detach(m, chan, signal);
        end_visit(m);
    }
    leave(m);
    int result = detached ? 0 : -ENOENT;
    free_subscriptions(detached);
    return result;
}
