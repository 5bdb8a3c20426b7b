/* Timers, tickers and after-funcs, on the scheduler's timers.
 *
 * A value is sent only under the timer's lock, and a stop or reset takes it back under that same
 * lock. So none can follow them.
 *
 * A ticker that finds its last tick unread pauses, and the receive of that tick resumes it. So slow
 * readers cost no firings. The channel owns the memory of its timer, for the sake of that receive.
 */
#include <treadle/timer.h>

#include "os/heap.h"
#include "os/report.h"
#include "sched/loan.h"
#include "sched/runtime.h"
#include "sched/scheduler.h"
#include "sched/spawn.h"
#include "sync/chan.h"

#define SPAWN_RETRY_DELAY (10 * TREADLE_MS)

/* `timer.fire` tells the kinds apart. */
struct treadle_timer {
    struct timer timer;
    union {
        struct {
            treadle_chan *chan;
            _Atomic int64_t period; /* see period_of() */
        };
        struct {
            void (*fn)(void *);
            void *arg;
        };
    };
};

static_assert(sizeof(treadle_timer) <= 1U << SMALLEST_OBJECT_LOG2, "there may be millions");

static int64_t send_once(struct timer *inner, struct firing *firing) {
    if (!firing->abandoned) {
        treadle_timer *timer = container_of(inner, treadle_timer, timer);
        treadle__chan_offer(firing->m, timer->chan, &inner->entry.when, &firing->woken);
    }
    return NEVER;
}

/* 0 if it is no ticker, or has been stopped. A shutdown stops it, though paused it is in no wheel.
 */
static int64_t period_of(const treadle_timer *timer) {
    bool is_current =
        load_relaxed(&timer->chan->shutdowns) == load_relaxed(&treadle__sched.shutdowns);
    return is_current ? load_relaxed(&timer->period) : 0;
}

/* The first tick after `now`, or NEVER. */
static int64_t next_tick(const treadle_timer *ticker, int64_t now) {
    int64_t period = period_of(ticker);
    if (period == 0) {
        return NEVER;
    }
    int64_t latest = now - max_i64(now - ticker->timer.entry.when, 0) % period;
    return period < NEVER - latest ? latest + period : NEVER - 1;
}

static int64_t send_tick(struct timer *inner, struct firing *firing) {
    treadle_timer *ticker = container_of(inner, treadle_timer, timer);
    if (firing->abandoned) {
        return NEVER;
    }
    int error = treadle__chan_offer(firing->m, ticker->chan, &inner->entry.when, &firing->woken);
    return error ? NEVER : next_tick(ticker, firing->now);
}

void treadle__ticker_resume(struct machine *m, treadle_timer *ticker) {
    if (!begin_visit_if_running(m)) {
        return;
    }
    treadle__timer_lock(m, &ticker->timer);
    if (!wheel_contains(&ticker->timer.entry)) {
        treadle__timer_set(&ticker->timer, next_tick(ticker, treadle_now()));
    }
    treadle__timer_unlock(m, &ticker->timer);
    end_visit(m);
}

/* A call that was accepted is never dropped: with no memory, it is put off. */
static int64_t spawn(treadle_timer *timer, struct firing *firing, void (*fn)(void *), void *arg) {
    if (firing->abandoned) {
        return NEVER;
    }
    struct goroutine *g = treadle__goroutine_new(firing->m, NULL, fn, arg, NULL);
    if (!g) {
        return firing->now + SPAWN_RETRY_DELAY;
    }
    g->fn = (void (*)(void))timer->fn;
    treadle__goroutine_launch_later(firing->m, g, &firing->woken);
    return NEVER;
}

static int64_t spawn_owned(struct timer *inner, struct firing *firing) {
    treadle_timer *timer = container_of(inner, treadle_timer, timer);
    return spawn(timer, firing, timer->fn, timer->arg);
}

/* A timer that nobody owns comes from the runtime's memory, so that a shutdown frees it. */
static void free_and_call(void *unowned) {
    treadle_timer *timer = unowned;
    void (*fn)(void *) = timer->fn;
    void *arg = timer->arg;
    struct machine *m = treadle__enter(ENTRY_STAYING);
    treadle__timer_stop(m, &timer->timer);
    timer->arg = NULL; /* or a collector would keep it */
    mcache_give(objects_of(m->p), CALL_CLASS, timer);
    leave(m);
    fn(arg);
}

static int64_t spawn_unowned(struct timer *inner, struct firing *firing) {
    treadle_timer *timer = container_of(inner, treadle_timer, timer);
    return spawn(timer, firing, free_and_call, timer);
}

/* What the timer's goroutine acquires as it starts. */
static const void *race_address_of_call(const treadle_timer *timer, bool is_unowned) {
    return UNDER_TSAN ? treadle__race_address_of((void (*)(void))timer->fn,
                                                 is_unowned ? timer : timer->arg)
                      : NULL;
}

/* Never NEVER, which would stop the timer. */
static int64_t due_after(int64_t ns) {
    return min_i64(treadle_after(max_i64(ns, 0)).ns, NEVER - 1);
}

static void check_period(int64_t period) {
    if (period <= 0) {
        treadle__fatal("the period of a ticker must be positive, not %lld", (long long)period);
    }
}

treadle_chan *treadle_timer_chan(treadle_timer *timer) {
    return timer->timer.fire == spawn_owned ? NULL : timer->chan;
}

/* Forgets an unread value, and a ticker's period. Returns whether there was either. */
static bool take_back(struct machine *m, treadle_timer *timer) {
    if (timer->timer.fire == spawn_owned) {
        return false;
    }
    bool was_ticking = period_of(timer) > 0;
    store_relaxed(&timer->period, 0);
    struct queue no_senders = {0};
    return (chan_length(timer->chan) > 0 &&
            treadle__chan_take(m, timer->chan, NULL, &no_senders) == 0) ||
           was_ticking;
}

/* Returns whether an expiry was prevented, or why the runtime could not start. */
static int restart(treadle_timer *timer, int64_t ns) {
    int64_t when = due_after(ns);
    struct machine *m = enter_first(ENTRY_STAYING);
    int error = begin_visit(m);
    if (error) {
        leave(m);
        return error;
    }
    struct queue woken = {0};
    bool sends_now = ns <= 0 && timer->timer.fire == send_once;
    race_release(timer->timer.fire == spawn_owned ? race_address_of_call(timer, false)
                                                  : timer->chan->buffer);
    treadle__timer_lock(m, &timer->timer);
    bool prevented = treadle__timer_set(&timer->timer, sends_now ? NEVER : when);
    prevented |= take_back(m, timer);
    if (sends_now) {
        treadle__chan_offer(m, timer->chan, &when, &woken);
    } else if (timer->timer.fire == send_tick) {
        store_relaxed(&timer->period, ns);
        store_relaxed(&timer->chan->shutdowns, load_relaxed(&treadle__sched.shutdowns));
    }
    treadle__timer_unlock(m, &timer->timer);
    if (woken.length > 0) {
        treadle__wake_all(m, &woken);
    }
    end_visit(m);
    leave(m);
    return prevented;
}

bool treadle_timer_reset(treadle_timer *timer, int64_t ns) {
    if (timer->timer.fire == send_tick) {
        check_period(ns);
    }
    int result = restart(timer, ns);
    if (result < 0) {
        treadle__fatal("cannot reset a timer: the runtime failed to start, with errno %d", -result);
    }
    return result;
}

bool treadle_timer_stop(treadle_timer *timer) {
    struct machine *m = enter_first(ENTRY_STAYING);
    bool prevented = false;
    if (begin_visit_if_running(m)) {
        treadle__timer_lock(m, &timer->timer);
        prevented = treadle__timer_set(&timer->timer, NEVER);
        prevented |= take_back(m, timer);
        treadle__timer_unlock(m, &timer->timer);
        end_visit(m);
    } else {
        prevented = take_back(m, timer);
    }
    leave(m);
    return prevented;
}

void treadle_timer_free(treadle_timer *timer) {
    if (!timer) {
        return;
    }
    if (timer->timer.fire != spawn_owned) {
        treadle_timer_stop(timer);
        treadle_chan_release(timer->chan);
        return;
    }
    if (load_acquire(&timer->timer.home)) { /* Otherwise it is neither pending nor firing. */
        treadle_timer_stop(timer);
    }
    heap_free(timer);
}

static treadle_timer *new_sender(int64_t (*fire)(struct timer *, struct firing *), int64_t ns) {
    treadle_timer *timer = heap_alloc(sizeof *timer);
    treadle_chan *chan = timer ? treadle_chan_new(sizeof(int64_t), 1) : NULL;
    if (!chan) {
        heap_free(timer);
        return NULL;
    }
    *timer = (treadle_timer){.timer.fire = fire, .chan = chan};
    chan->timer = timer;
    if (restart(timer, ns) < 0) {
        treadle_chan_release(chan);
        return NULL;
    }
    return timer;
}

treadle_timer *treadle_timer_new(int64_t ns) {
    return new_sender(send_once, ns);
}

treadle_timer *treadle_ticker_new(int64_t period) {
    check_period(period);
    return new_sender(send_tick, period);
}

static int start_call(treadle_timer *owned, int64_t ns, void (*fn)(void *), void *arg) {
    int64_t when = due_after(ns);
    struct machine *m = enter_first(ENTRY_STAYING);
    int error = begin_visit(m);
    if (!error) {
        treadle_timer *timer = owned ? owned : mcache_take(objects_of(m->p), CALL_CLASS);
        if (timer) {
            *timer = (treadle_timer){
                .timer.fire = owned ? spawn_owned : spawn_unowned, .fn = fn, .arg = arg};
            race_release(race_address_of_call(timer, !owned));
            treadle__timer_start(m, &timer->timer, when);
        }
        error = timer ? 0 : -ENOMEM;
        end_visit(m);
    }
    leave(m);
    return error;
}

int treadle_after_func(treadle_timer **out, int64_t ns, void (*fn)(void *), void *arg) {
    if (!fn) {
        treadle__fatal("a null function cannot be called later");
    }
    if (!out) {
        return start_call(NULL, ns, fn, arg);
    }
    *out = heap_alloc(sizeof **out);
    int error = *out ? start_call(*out, ns, fn, arg) : -ENOMEM;
    if (error) {
        heap_free(*out);
        *out = NULL;
    }
    return error;
}
