/* Timers, tickers and after-funcs. */
#include "calls.h"

static treadle_timer *new_timer(int64_t ns) {
    treadle_timer *timer = treadle_timer_new(ns);
    assert_non_null(timer);
    return timer;
}

static int64_t await(treadle_timer *timer) {
    int64_t due = 0;
    assert_ok(treadle_chan_recv(treadle_timer_chan(timer), &due, treadle_after(PATIENCE)));
    assert_at_least(treadle_now(), due);
    return due;
}

static bool is_silent(treadle_timer *timer, treadle_deadline deadline) {
    return treadle_chan_recv(treadle_timer_chan(timer), NULL, deadline) == -ETIMEDOUT;
}

static void await_unread_value(treadle_timer *timer) {
    assert_eventually(treadle_chan_len(treadle_timer_chan(timer)) == 1);
}

GO_TEST(the_value_is_the_time_that_was_due) {
    int64_t before = treadle_now();
    treadle_timer *timer = new_timer(TREADLE_MS);
    int64_t after = treadle_now();
    assert_ok(treadle_sleep(5 * TREADLE_MS));
    assert_in_range(await(timer), before + TREADLE_MS, after + TREADLE_MS);
    assert_true(is_silent(timer, treadle_after(3 * TREADLE_MS)));
    treadle_timer_free(timer);
}

TEST(a_select_on_a_plain_thread_gets_the_one_that_expires) {
    treadle_timer *never = new_timer(INT64_MAX);
    static const int64_t durations[] = {INT64_MIN, -1, 0, 1, TREADLE_MS};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        treadle_timer *soon = new_timer(durations[i]);
        treadle_case cases[] = {{.chan = treadle_timer_chan(never)},
                                {.chan = treadle_timer_chan(soon)}};
        assert_result(treadle_select(cases, 2, treadle_after(PATIENCE)), 1);
        treadle_timer_free(soon);
    }
    assert_true(treadle_timer_stop(never));
    treadle_timer_free(never);
    treadle_timer_free(NULL);
}

GO_TEST(stop_and_reset_say_whether_they_prevented_an_expiry) {
    treadle_timer *timer = new_timer(AN_HOUR);
    assert_true(treadle_timer_stop(timer));
    assert_false(treadle_timer_stop(timer));
    assert_false(treadle_timer_reset(timer, AN_HOUR));
    assert_true(treadle_timer_reset(timer, TREADLE_MS));
    await(timer);
    assert_false(treadle_timer_reset(timer, TREADLE_MS));
    assert_true(treadle_timer_stop(timer));
    assert_true(is_silent(timer, treadle_after(3 * TREADLE_MS)));
    treadle_timer_free(timer);
}

GO_TEST(an_unread_value_is_taken_back) {
    treadle_timer *timer = new_timer(1);
    await_unread_value(timer);
    assert_true(treadle_timer_reset(timer, AN_HOUR));
    assert_true(is_silent(timer, TREADLE_NOW));
    assert_true(treadle_timer_reset(timer, 1));
    await_unread_value(timer);
    assert_true(treadle_timer_stop(timer));
    assert_true(is_silent(timer, TREADLE_NOW));
    treadle_timer_free(timer);
}

GO_TEST(nothing_stale_follows_a_reset_that_races_with_expiry) {
    uint64_t random = seed_random(0);
    treadle_timer *timer = new_timer(AN_HOUR);
    for (int round = 0; round < 3000; round++) {
        assert_true(treadle_timer_reset(timer, random_below(&random, 20) * TREADLE_US));
        burn_cpu(random_below(&random, 40) * TREADLE_US);
        assert_true(treadle_timer_reset(timer, AN_HOUR));
        assert_true(is_silent(timer, TREADLE_NOW));
    }
    treadle_timer_free(timer);
}

static int receive_tick(void *timer) {
    return treadle_chan_recv(treadle_timer_chan(timer), NULL, TREADLE_FOREVER);
}

GO_TEST(a_reset_reaches_one_of_those_who_wait, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_timer *timer = new_timer(AN_HOUR);
    call first;
    call second;
    begin_call(&first, receive_tick, timer);
    begin_call(&second, receive_tick, timer);
    assert_true(treadle_timer_reset(timer, 1));
    assert_ok(end_call(&first));
    assert_true(is_waiting(&second));
    assert_false(treadle_timer_reset(timer, 0));
    assert_ok(end_call(&second));
    treadle_timer_free(timer);
}

GO_TEST(ticks_keep_their_phase_and_do_not_pile_up) {
    treadle_timer *ticker = treadle_ticker_new(TREADLE_MS);
    assert_non_null(ticker);
    int64_t last = await(ticker);
    for (int i = 0; i < 5; i++) {
        int64_t due = await(ticker);
        assert_true(due > last && (due - last) % TREADLE_MS == 0);
        last = due;
    }
    assert_ok(treadle_sleep(5 * TREADLE_MS));
    assert_at_most(treadle_chan_len(treadle_timer_chan(ticker)), 1);

    int64_t reset_at = treadle_now();
    assert_true(treadle_timer_reset(ticker, 3 * TREADLE_MS + 1));
    last = await(ticker);
    assert_at_least(last, reset_at + 3 * TREADLE_MS);
    assert_result((await(ticker) - last) % (3 * TREADLE_MS + 1), 0);
    assert_true(treadle_timer_stop(ticker));
    assert_true(is_silent(ticker, treadle_after(7 * TREADLE_MS)));
    treadle_timer_free(ticker);
}

TEST(an_unread_ticker_rests_until_it_is_read) {
    treadle_timer *ticker = treadle_ticker_new(20 * TREADLE_US);
    int64_t first = await(ticker);
    for (int round = 0; round < 2; round++) {
        await_unread_value(ticker);
        int64_t cpu = process_cpu_ns();
        int64_t sleeps = count_sleeps();
        assert_ok(treadle_sleep(100 * TREADLE_MS));
        assert_at_most(count_sleeps() - sleeps, 500); /* There were 5,000 periods. */
        assert_at_most(process_cpu_ns() - cpu, 50 * TREADLE_MS);

        int64_t resumed_at = treadle_now();
        treadle_case tick = {.chan = treadle_timer_chan(ticker)};
        assert_ok(round ? treadle_select(&tick, 1, TREADLE_NOW)
                        : treadle_chan_recv(tick.chan, NULL, TREADLE_NOW));
        int64_t due = await(ticker);
        assert_result((due - first) % (20 * TREADLE_US), 0);
        assert_at_least(due, resumed_at - 90 * TREADLE_MS);
    }
    treadle_timer_free(ticker);
}

static void drain_for_a_while(void *chan) {
    while (treadle_chan_recv(chan, NULL, treadle_after(100 * TREADLE_US)) == 0)
        burn_cpu(5 * TREADLE_US);
    treadle_chan_release(chan);
}

GO_TEST(a_ticker_may_be_freed_while_others_hold_its_channel) {
    for (int round = 0; round < 200; round++) {
        treadle_timer *ticker = treadle_ticker_new(TREADLE_US);
        spawn(drain_for_a_while, treadle_chan_retain(treadle_timer_chan(ticker)));
        assert_ok(treadle_sleep(round * TREADLE_US));
        treadle_timer_free(ticker);
        join_all();
    }
}

static void take_ticks_and_meddle(void *ticker) {
    for (int i = 0; i < 100; i++) {
        await(ticker);
        if (i % 4 == 0)
            treadle_timer_reset(ticker, 1 + i);
    }
}

GO_TEST(many_share_the_fastest_ticker_beside_the_slowest) {
    treadle_timer *slowest = treadle_ticker_new(INT64_MAX);
    treadle_timer *fastest = treadle_ticker_new(1);
    for (int i = 0; i < 8; i++)
        spawn(take_ticks_and_meddle, fastest);
    join_all();
    assert_true(is_silent(slowest, TREADLE_NOW));
    treadle_timer_free(fastest);
    treadle_timer_free(slowest);
}

static atomic_int calls;
static treadle_waitgroup gate;

static void count_call(void *unused) {
    (void)unused;
    calls++;
}

static void call_the_next_and_block(void *unused) {
    assert_ok(treadle_cancelled());
    if (++calls < 10)
        assert_ok(treadle_after_func(NULL, 0, call_the_next_and_block, unused));
    assert_ok(treadle_waitgroup_wait(&gate, TREADLE_FOREVER));
}

static int start_the_chain(void *unused) {
    return treadle_after_func(NULL, TREADLE_MS, call_the_next_and_block, unused);
}

GO_TEST(each_after_func_has_its_own_goroutine_in_no_group) {
    treadle_waitgroup_add(&gate, 1);
    assert_ok(call_cancelled(start_the_chain, NULL));
    assert_eventually(calls == 10);
    treadle_waitgroup_done(&gate);
}

TEST(an_after_func_runs_unless_it_was_stopped) {
    uint64_t random = seed_random(0);
    treadle_timer *timer = NULL;
    assert_ok(treadle_after_func(&timer, AN_HOUR, count_call, NULL));
    assert_null(treadle_timer_chan(timer));
    assert_true(treadle_timer_stop(timer));
    int started = 0;
    for (int round = 0; round < 2000; round++) {
        assert_false(treadle_timer_reset(timer, random_below(&random, 20) * TREADLE_US));
        burn_cpu(random_below(&random, 80) * TREADLE_US);
        started += !treadle_timer_stop(timer);
    }
    treadle_timer_free(timer);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(calls, started);
}

static void free_own_timer(void *timer) {
    treadle_timer_free(*(treadle_timer **)timer);
    calls++;
}

GO_TEST(an_after_func_may_free_its_own_timer) {
    static treadle_timer *timers[1000];
    for (int i = 0; i < 1000; i++)
        assert_ok(treadle_after_func(&timers[i], i % 2 * TREADLE_US, free_own_timer, &timers[i]));
    assert_eventually(calls == 1000);
}

GO_TEST(a_million_pending_timers_are_small_and_delay_no_other, .procs = 2) {
    enum { COUNT = SCALED(1000000) };
    static treadle_timer *timers[COUNT];
    int64_t before = resident_bytes();
    for (int i = 0; i < COUNT; i++)
        assert_ok(treadle_after_func(&timers[i], AN_HOUR + i * TREADLE_MS, count_call, NULL));
    if (!UNDER_SANITIZER)
        assert_at_most((resident_bytes() - before) / COUNT, 160);
    assert_true(treadle_timer_reset(timers[COUNT / 2], 1));
    assert_eventually(calls == 1);
    for (int i = 0; i < COUNT; i++) {
        assert_result(treadle_timer_stop(timers[i]), i != COUNT / 2);
        treadle_timer_free(timers[i]);
    }
}
