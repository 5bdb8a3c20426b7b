/* Timers, tickers and after-funcs. */
#include "bench.h"

#include <stdlib.h>

#define MINUTE (60 * TREADLE_SEC)

static uint64_t reset_and_stop(span part) {
    uint64_t stopped = 0;
    treadle_timer *timer = must_exist(treadle_timer_new(MINUTE));
    for (int64_t i = part.first; i < part.end; i++) {
        treadle_timer_reset(timer, MINUTE);
        stopped += treadle_timer_stop(timer);
    }
    treadle_timer_free(timer);
    return stopped;
}

static uint64_t timer_uncontended(int64_t count) {
    return crew_run(1, count, reset_and_stop);
}

static uint64_t timer_contended(int64_t count) {
    return crew_run(CONTENDERS, count, reset_and_stop);
}

static treadle_waitgroup pending;
static _Atomic uint64_t fired;

static void fire(void *unused) {
    (void)unused;
    fired++;
    treadle_waitgroup_done(&pending);
}

static uint64_t timers_pending(int64_t count) {
    treadle_timer **timers = allocate(count, sizeof(treadle_timer *));
    for (int64_t i = 0; i < count; i++) {
        must(treadle_after_func(&timers[i], 60 * MINUTE + (int64_t)(seed(i) >> 32), fire, NULL));
    }
    uint64_t stopped = 0;
    for (int64_t i = 0; i < count; i++) {
        stopped += treadle_timer_stop(timers[i]);
        treadle_timer_free(timers[i]);
    }
    free(timers);
    return stopped;
}

static uint64_t after_func(int64_t count) {
    treadle_waitgroup_add(&pending, count);
    for (int64_t i = 0; i < count; i++) {
        must(treadle_after_func(NULL, TREADLE_MS, fire, NULL));
    }
    wait_for(&pending);
    return fired;
}

static uint64_t take_ticks(span part) {
    uint64_t ticks = 0;
    treadle_timer *ticker = must_exist(treadle_ticker_new(TREADLE_MS));
    for (int64_t i = part.first; i < part.end; i++) {
        ticks += next(treadle_timer_chan(ticker), NULL);
    }
    treadle_timer_free(ticker);
    return ticks;
}

static uint64_t tickers(int64_t count) {
    return crew_run((count + SLEEPS_EACH - 1) / SLEEPS_EACH, count, take_ticks);
}

const workload timer_workloads[] = {
    {"timer-uncontended", timer_uncontended, 2000000},
    {"timer-contended", timer_contended, 2000000},
    {"timers-pending", timers_pending, 1000000},
    {"after-func", after_func, 500000},
    {"tickers", tickers, 500000},
    {0},
};
