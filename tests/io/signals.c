#include <stdatomic.h>
#include <unistd.h>

#include "connections.h"

static treadle_chan *subscribe(int signal) {
    treadle_chan *chan = treadle_chan_new(sizeof(int), 1);
    assert_ok(treadle_signal_subscribe(chan, signal));
    return chan;
}

static void expect_signal(treadle_chan *chan, int expected) {
    int signal = 0;
    assert_ok(treadle_chan_recv(chan, &signal, PATIENTLY));
    assert_int_equal(signal, expected);
}

GO_TEST(each_subscriber_gets_its_own_signals) {
    treadle_chan *first = subscribe(SIGUSR1);
    treadle_chan *both = subscribe(SIGUSR1);
    assert_ok(treadle_signal_subscribe(both, SIGRTMIN));
    for (int round = 0; round < 200; round++) {
        assert_ok(kill(getpid(), SIGRTMIN));
        expect_signal(both, SIGRTMIN);
        assert_ok(kill(getpid(), SIGUSR1));
        expect_signal(first, SIGUSR1);
        expect_signal(both, SIGUSR1);
    }
    treadle_chan_release(first);
    treadle_chan_release(both);
}

TEST(a_full_or_closed_channel_holds_nobody_up) {
    treadle_chan *idle = subscribe(SIGUSR1);
    treadle_chan *closed = subscribe(SIGUSR1);
    treadle_chan *live = subscribe(SIGUSR1);
    assert_ok(treadle_chan_close(closed));
    for (int round = 0; round < 3; round++) {
        assert_ok(raise(SIGUSR1));
        expect_signal(live, SIGUSR1);
    }
    assert_eventually(treadle_chan_len(idle) == 1);
    treadle_chan_release(idle);
    treadle_chan_release(closed);
    treadle_chan_release(live);
}

static atomic_int handled;

static void count_signal(int signal) {
    (void)signal;
    handled++;
}

GO_TEST(the_last_to_unsubscribe_brings_the_earlier_action_back) {
    assert_true(signal(SIGUSR1, count_signal) != SIG_ERR);
    treadle_chan *leaver = subscribe(SIGUSR1);
    treadle_chan *stayer = subscribe(SIGUSR1);
    assert_ok(treadle_signal_subscribe(leaver, SIGUSR1));
    assert_ok(treadle_signal_subscribe(stayer, SIGUSR2));
    assert_ok(treadle_signal_unsubscribe(leaver, SIGUSR1));
    assert_result(treadle_signal_unsubscribe(leaver, SIGUSR1), -ENOENT);
    assert_result(treadle_signal_unsubscribe(leaver, 0), -ENOENT);
    assert_ok(raise(SIGUSR1));
    expect_signal(stayer, SIGUSR1);
    assert_int_equal(handled, 0);

    assert_ok(treadle_signal_unsubscribe(stayer, 0));
    assert_int_equal(treadle_chan_len(leaver), 0);
    assert_ok(raise(SIGUSR1));
    assert_int_equal(handled, 1);
    assert_true(signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    treadle_chan_release(leaver);
    treadle_chan_release(stayer);
}

TEST(a_shutdown_ends_subscriptions) {
    for (int round = 0; round < 2; round++) {
        treadle_chan *chan = subscribe(SIGTERM);
        assert_ok(raise(SIGTERM));
        expect_signal(chan, SIGTERM);
        assert_ok(treadle_shutdown(PATIENTLY));
        assert_true(signal(SIGTERM, SIG_DFL) == SIG_DFL);
        assert_result(treadle_signal_unsubscribe(chan, SIGTERM), -ENOENT);
        treadle_chan_release(chan);
    }
}

GO_TEST(a_signal_gets_through_while_the_only_p_is_busy, .procs = 1) {
    treadle_chan *chan = subscribe(SIGUSR1);
    spawn(spin, NULL);
    assert_ok(kill(getpid(), SIGUSR1));
    expect_signal(chan, SIGUSR1);
    stop_and_join_all();
    treadle_chan_release(chan);
}

static void keep_raising(void *unused) {
    (void)unused;
    while (!stopping())
        assert_ok(raise(SIGUSR1));
}

static void keep_subscribing(void *unused) {
    (void)unused;
    while (!stopping()) {
        treadle_chan *chan = subscribe(SIGUSR1);
        assert_ok(raise(SIGUSR1));
        expect_signal(chan, SIGUSR1);
        assert_ok(treadle_signal_unsubscribe(chan, SIGUSR1));
        treadle_chan_release(chan);
    }
}

static void count_stop(void *stops) {
    ++*(int *)stops;
}

/* The end of the last subscription waits for the handlers, so none may be halted or preempted. */
TEST(subscriptions_end_while_the_world_stops, .procs = 2, .debug = SHORT_SLICES) {
    assert_true(signal(SIGUSR1, SIG_IGN) != SIG_ERR);
    spawn_many(3, keep_raising);
    spawn(keep_subscribing, NULL);
    for (int stops = 0; stops < 100;) {
        assert_ok(treadle_stop_the_world(count_stop, &stops));
        assert_ok(treadle_sleep(200 * TREADLE_US));
    }
    stop_and_join_all();
}

TEST(what_cannot_work_is_refused) {
    treadle_chan *chan = treadle_chan_new(sizeof(int), 1);
    const int signals[] = {0, -1, SIGKILL, SIGSTOP, SIGSEGV, SIGURG, SIGRTMIN - 1, SIGRTMAX + 1};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        assert_result(treadle_signal_subscribe(chan, signals[i]), -EINVAL);
    treadle_chan_release(chan);
    chan = treadle_chan_new(1, 1);
    assert_result(treadle_signal_subscribe(chan, SIGUSR1), -EINVAL);
    treadle_chan_release(chan);
}
