/* treadle_explore() finds planted bugs, and each replays from its seed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static bool is_fixed;
static treadle_mutex first, second;

static void explore_and_print(void *fn) {
    printf("%" PRId64, treadle_explore(NULL, *(int (**)(void *))fn, NULL));
}

static void assert_found_and_replayed(int (*fn)(void *), const char *symptom) {
    child_result search = run_in_child(explore_and_print, &fn);
    assert_exited(search, 0);
    long seed = strtol(search.out, NULL, 10);
    assert_at_least(seed, 1);
    assert_at_most(seed, 1000);
    char advice[64];
    snprintf(advice, sizeof advice, "TREADLE_DEBUG=seed=%ld", seed);
    assert_contains(search.err, advice);
    assert_contains(search.err, symptom);

    assert_ok(setenv("TREADLE_DEBUG", strchr(advice, '=') + 1, 1));
    for (int again = 0; again < 3; again++)
        assert_contains(run_in_child(explore_and_print, &fn).err, symptom);
    assert_ok(unsetenv("TREADLE_DEBUG"));

    is_fixed = true;
    assert_ok(treadle_explore(&(treadle_explore_attr){.seeds = seed + 100}, fn, NULL));
}

static int balance;

static void deposit(void *unused) {
    (void)unused;
    treadle_mutex_lock(&first);
    int seen = balance;
    if (!is_fixed) {
        treadle_mutex_unlock(&first);
        treadle_mutex_lock(&first);
    }
    balance = seen + 1;
    treadle_mutex_unlock(&first);
}

static int deposit_twice(void *unused) {
    (void)unused;
    spawn_many(2, deposit);
    join_all();
    return balance == 2 ? 0 : 7;
}

TEST(it_finds_a_lost_update) {
    assert_found_and_replayed(deposit_twice, "returned 7");
}

static void lock_both(void *arg) {
    bool is_reversed = number_of(arg) == 1 && !is_fixed;
    treadle_mutex_lock(is_reversed ? &second : &first);
    treadle_mutex_lock(is_reversed ? &first : &second);
    treadle_mutex_unlock(&first);
    treadle_mutex_unlock(&second);
}

static int lock_in_two_orders(void *unused) {
    (void)unused;
    spawn_many(2, lock_both);
    join_all();
    return 0;
}

TEST(it_finds_a_lock_order_deadlock) {
    assert_found_and_replayed(lock_in_two_orders, "deadlock");
}

static bool has_given_up;

/* Its check and its send are two steps, and the client may give up between them. */
static void answer_in_a_second(void *replies) {
    assert_ok(treadle_sleep(TREADLE_SEC - TREADLE_US));
    treadle_mutex_lock(&first);
    bool is_wanted = !has_given_up;
    treadle_mutex_unlock(&first);
    if (is_wanted)
        assert_ok(treadle_chan_send(replies, NULL, TREADLE_FOREVER));
}

static int ask_with_a_time_out(void *unused) {
    (void)unused;
    treadle_chan *replies = treadle_chan_new(0, is_fixed ? 1 : 0);
    spawn(answer_in_a_second, replies);
    if (treadle_chan_recv(replies, NULL, treadle_after(TREADLE_SEC)) == -ETIMEDOUT) {
        treadle_mutex_lock(&first);
        has_given_up = true;
        treadle_mutex_unlock(&first);
    }
    return 0;
}

TEST(it_finds_a_time_out_race) {
    assert_found_and_replayed(ask_with_a_time_out, "answer_in_a_second");
}

static treadle_io ends[2];

static void send_in_two_parts(void *unused) {
    (void)unused;
    assert_ok(treadle_write(ends[1], "he", 2, NULL, TREADLE_FOREVER));
    assert_ok(treadle_write(ends[1], "llo", 3, NULL, TREADLE_FOREVER));
    assert_ok(treadle_close(ends[1]));
}

static int expect_a_whole_message(void *unused) {
    assert_ok(treadle_memory_pair(&ends[0], &ends[1], 0));
    spawn(send_in_two_parts, unused);
    char message[8] = "";
    size_t length = 0;
    for (ssize_t got = 1; got > 0 && (is_fixed || length == 0); length += (size_t)got)
        got = treadle_read(ends[0], message + length, 7 - length, TREADLE_FOREVER);
    join_all();
    assert_ok(treadle_close(ends[0]));
    return strcmp(message, "hello") == 0 ? 0 : 9;
}

TEST(it_finds_a_protocol_that_trusts_one_read) {
    assert_found_and_replayed(expect_a_whole_message, "returned 9");
}

static int crash(void *unused) {
    (void)unused;
    abort();
}

static int block(void *unused) {
    (void)unused;
    for (;;)
        pause();
    return 0;
}

static void explore_briefly(void *fn) {
    treadle_explore_attr attr = {.first_seed = 41, .time_limit = 200 * TREADLE_MS};
    assert_result(treadle_explore(&attr, *(int (**)(void *))fn, NULL), 41);
}

TEST(it_reports_a_crash_and_a_hang) {
    typedef int (*trial)(void *);
    assert_contains(run_in_child(explore_briefly, &(trial){crash}).err, "seed 41 failed");
    assert_contains(run_in_child(explore_briefly, &(trial){block}).err, "over the time limit");
}

TEST(it_refuses_bad_attributes_and_a_running_runtime) {
    assert_result(treadle_explore(&(treadle_explore_attr){.seeds = -1}, crash, NULL), -EINVAL);
    treadle_explore_attr past_the_end = {.first_seed = INT64_MAX, .seeds = 2};
    assert_result(treadle_explore(&past_the_end, crash, NULL), -EINVAL);
    assert_ok(treadle_run(deposit_twice, NULL) % 7);
    assert_result(treadle_explore(NULL, crash, NULL), -EBUSY);
}
