/* An unchanged program under TREADLE_DEBUG=seed=N. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

#define AN_HOUR (3600 * TREADLE_SEC)

static treadle_chan *chans[2];
static treadle_mutex mutex;

static void say(const char *what, int64_t value) {
    int64_t now = treadle_now();
    printf("%" PRId64 " %" PRIu64 " %s %" PRId64 "\n", now, treadle_id(), what, value);
}

static int trade(void *arg) {
    int number = number_of(arg);
    if (number == 1)
        treadle_lock_thread();
    for (int i = 0; i < 30; i++) {
        int value = 100 * number + i;
        treadle_case cases[] = {{chans[i % 2], TREADLE_SEND, &value, 0},
                                {chans[number % 2], TREADLE_RECV, &value, 0},
                                {chans[1], TREADLE_RECV, &value, 0}};
        say("chose", treadle_select(cases, COUNT_OF(cases), treadle_after(3 * TREADLE_US)));
        treadle_mutex_lock(&mutex);
        say("has", value);
        say("slept", treadle_sleep(i % 3 * TREADLE_MS));
        treadle_mutex_unlock(&mutex);
    }
    treadle_unlock_thread();
    return 0;
}

static void say_it_is_later(void *unused) {
    (void)unused;
    say("later", 0);
}

/* It prints all that it sees. The main thread takes part. */
static void use_everything(void *seed) {
    assert_ok(setenv("TREADLE_DEBUG", seed, 1));
    chans[0] = treadle_chan_new(sizeof(int), 0);
    chans[1] = treadle_chan_new(sizeof(int), 2);
    assert_ok(treadle_after_func(NULL, 20 * TREADLE_MS, say_it_is_later, NULL));
    treadle_group *group = treadle_group_new(treadle_after(60 * TREADLE_MS));
    for (intptr_t number = 1; number <= 5; number++)
        assert_ok(treadle_group_go(group, trade, (void *)number));
    trade(NULL);
    say("joined", treadle_group_join(group));
    say("shut down", treadle_shutdown(TREADLE_FOREVER));
    treadle_chan_release(chans[0]);
    treadle_chan_release(chans[1]);
}

static const char *output_under(int seed) {
    char setting[32];
    snprintf(setting, sizeof setting, " Seed = %d ", seed);
    child_result child = run_in_child(use_everything, setting);
    assert_exited(child, 0);
    assert_string_equal(child.err, "");
    assert_contains(child.out, "shut down 0");
    return child.out;
}

TEST(a_seed_decides_the_whole_run) {
    const char *outputs[12];
    for (int seed = 0; seed < (int)COUNT_OF(outputs); seed++) {
        outputs[seed] = output_under(seed);
        for (int again = 0; again < 3; again++)
            assert_string_equal(output_under(seed), outputs[seed]);
        for (int other = 0; other < seed; other++)
            assert_true(strcmp(outputs[other], outputs[seed]) != 0);
    }
}

static void time_out_for_an_hour(void *unused) {
    (void)unused;
    for (int i = 0; i < 60; i++)
        assert_result(treadle_chan_recv(NULL, NULL, treadle_after(60 * TREADLE_SEC)), -ETIMEDOUT);
}

TEST(the_clock_jumps_when_all_are_waiting, .debug = "seed=1") {
    spawn_many(10, time_out_for_an_hour);
    int64_t began = treadle_now();
    time_out_for_an_hour(NULL);
    join_all();
    assert_at_least(treadle_now() - began, AN_HOUR);
    assert_at_most(treadle_now() - began, AN_HOUR + TREADLE_SEC);
}

static atomic_int at_work;

static void work_alone(void *unused) {
    (void)unused;
    for (int i = 0; i < 20; i++) {
        assert_result(++at_work, 1);
        assert_ok(usleep(100));
        burn_cpu(100 * TREADLE_US);
        at_work--;
        treadle_yield();
    }
}

TEST(one_runs_at_a_time, .procs = 8, .debug = "seed=1,slice=10,patience=60000") {
    spawn_many(8, work_alone);
    work_alone(NULL);
    join_all();
    assert_result(treadle_procs(), 8);
}

static int poll_the_clock(void *unused) {
    (void)unused;
    for (int64_t until = treadle_now() + TREADLE_MS; treadle_now() < until;) {
    }
    while (!treadle_cancelled()) {
    }
    return 0;
}

static void poll_in_a_group(void *unused) {
    treadle_group *group = treadle_group_new(treadle_after(2 * TREADLE_MS));
    assert_ok(treadle_group_go(group, poll_the_clock, unused));
    assert_ok(treadle_group_join(group));
}

TEST(a_loop_that_polls_the_clock_or_its_group_ends, .debug = "seed=1") {
    child_result child = go_in_child(poll_in_a_group, NULL);
    assert_exited(child, 0);
    assert_string_equal(child.err, "");
}

static void assert_escapes(void (*fn)(void *), const char *cause) {
    child_result child = go_in_child(fn, NULL);
    assert_exited(child, 0);
    assert_contains(child.err, "seed=1: the run depends on");
    assert_contains(child.err, cause);
}

static void wait_for_a_pipe(void *unused) {
    (void)unused;
    int ends[2];
    assert_ok(pipe(ends));
    assert_result(treadle_wait_fd(ends[0], POLLIN, treadle_after(TREADLE_MS)), -ETIMEDOUT);
}

TEST(real_io_is_reported, .debug = "seed=1") {
    assert_escapes(wait_for_a_pipe, "real I/O");
}

static void *send_one(void *chan) {
    assert_ok(treadle_chan_send(chan, NULL, TREADLE_FOREVER));
    return NULL;
}

static void hear_from_a_thread(void *unused) {
    (void)unused;
    treadle_chan *chan = treadle_chan_new(0, 0);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, send_one, chan));
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
    assert_ok(pthread_join(thread, NULL));
    treadle_chan_release(chan);
}

TEST(another_thread_is_reported, .debug = "seed=1") {
    assert_escapes(hear_from_a_thread, "another thread");
}

static void sleep_beside_a_loop(void *unused) {
    spawn(spin, unused);
    assert_ok(treadle_sleep(TREADLE_MS));
    stop_and_join_all();
}

TEST(a_loop_with_no_call_is_reported_and_does_not_hang, .debug = "seed=1,patience=50") {
    assert_escapes(sleep_beside_a_loop, "makes no Treadle call");
}

static void do_nothing(void *unused) {
    (void)unused;
}

TEST(a_malformed_seed_is_refused, .debug = "seed=-3") {
    child_result child = go_in_child(do_nothing, NULL);
    assert_exited(child, 2);
    assert_contains(child.err, "seed must be");
}

enum { POLLED_VALUES = 1000 };

static void send_by_polling(void *chan) {
    for (int i = 0; i < POLLED_VALUES; i++) {
        while (treadle_chan_send(chan, &i, TREADLE_NOW) != 0) {
        }
    }
}

TEST(loops_that_poll_keep_taking_turns_in_a_long_run, .debug = "seed=2") {
    treadle_chan *chan = treadle_chan_new(sizeof(int), 1);
    spawn(send_by_polling, chan);
    for (int i = 0, value = -1; i < POLLED_VALUES; i++) {
        while (treadle_chan_recv(chan, &value, TREADLE_NOW) != 0) {
        }
        assert_result(value, i);
    }
    join_all();
    treadle_chan_release(chan);
}

static void count_the_running(void *unused) {
    (void)unused;
    for (int i = 0; i < 200; i++) {
        treadle_stats stats;
        assert_ok(treadle_get_stats(&stats));
        assert_result(stats.running, 1);
    }
}

TEST(those_that_pause_do_not_count_as_running, .debug = "seed=1") {
    spawn_many(6, count_the_running);
    join_all();
}

TEST(a_loop_that_polls_a_deadline_ends, .debug = "seed=1") {
    assert_at_least(treadle_procs(), 1);
    treadle_deadline end = treadle_after(TREADLE_MS);
    for (int polls = 0; treadle_after(0).ns < end.ns; polls++)
        assert_at_most(polls, TREADLE_MS);
}

static uint64_t order;

static void meet_or_time_out(void *arg) {
    unsigned dice = (unsigned)number_of(arg);
    for (int i = 0; i < 60; i++) {
        treadle_case one = {chans[0], number_of(arg) % 2 ? TREADLE_SEND : TREADLE_RECV, NULL, 0};
        int result = treadle_select(&one, 1, treadle_after(rand_r(&dice) % 300 * TREADLE_US));
        for (int turns = rand_r(&dice) % 100; turns >= 0; turns--) {
            treadle_mutex_lock(&mutex);
            order = 31 * order + (uint64_t)(2 * number_of(arg) + !result);
            treadle_mutex_unlock(&mutex);
        }
        assert_ok(treadle_sleep(rand_r(&dice) % 500 * TREADLE_US));
    }
}

TEST(a_run_does_not_depend_on_when_it_begins, .debug = "seed=1") {
    chans[0] = treadle_chan_new(0, 0);
    uint64_t orders[4];
    for (size_t life = 0; life < COUNT_OF(orders); life++) {
        order = 0;
        spawn_many(6, meet_or_time_out);
        join_all();
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
        orders[life] = order;
        assert_true(orders[life] == orders[0]);
    }
    treadle_chan_release(chans[0]);
}
