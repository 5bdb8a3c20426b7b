/* A runtime with nothing to do leaves the CPU alone. */
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

enum { WINDOW_US = 300000 };

/* What the runtime does after a burst of work takes longer on a loaded machine, but does end. */
static bool is_quiet_for_a_window(int64_t most_wakeups) {
    skip_if(UNDER_TSAN, "under ThreadSanitizer threads wake ten times a second");
    int64_t sleeps = count_sleeps();
    int64_t cpu = process_cpu_ns();
    assert_ok(usleep(WINDOW_US));
    return count_sleeps() - sleeps <= most_wakeups + 1 &&
           process_cpu_ns() - cpu < WINDOW_US * TREADLE_US / 10;
}

static void wait_on(void *chan) {
    assert_result(treadle_chan_recv(chan, NULL, TREADLE_FOREVER), -EPIPE);
}

static void wait_an_hour_on(void *chan) {
    assert_result(treadle_chan_recv(chan, NULL, treadle_after(3600 * TREADLE_SEC)), -EPIPE);
}

static void tick_on(void *chan) {
    while (treadle_chan_recv(chan, NULL, treadle_after(10 * TREADLE_MS)) == -ETIMEDOUT) {
    }
}

static void check_quiet_beside(int count, void (*fn)(void *), int64_t most_wakeups) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    for (int i = 0; i < count; i++)
        spawn(fn, chan);
    assert_ok(usleep(50000));
    assert_eventually(is_quiet_for_a_window(most_wakeups));
    assert_ok(treadle_chan_close(chan));
    join_all();
    treadle_chan_release(chan);
}

TEST(parked_goroutines_wake_nothing, .procs = 4) {
    check_quiet_beside(100, wait_on, 1);
}

TEST(distant_timers_wake_nothing, .procs = 4) {
    check_quiet_beside(100, wait_an_hour_on, 1);
}

TEST(a_slow_ticker_wakes_few_threads, .procs = 4) {
    check_quiet_beside(1, tick_on, WINDOW_US / 10000 * 6);
}

static void read_until_closed(void *fd) {
    char byte = 0;
    assert_result(read(*(int *)fd, &byte, 1), 0);
}

TEST(a_goroutine_blocked_in_the_kernel_wakes_nothing, .procs = 2) {
    int ends[2];
    assert_ok(pipe(ends));
    spawn(read_until_closed, &ends[0]);
    assert_ok(usleep(50000));
    assert_eventually(is_quiet_for_a_window(1));
    assert_ok(close(ends[1]));
    join_all();
    assert_ok(close(ends[0]));
}

/* At its quickest the monitor would wake thousands of times in a window. */
TEST(the_monitor_backs_off_beside_one_long_computation, .procs = 2) {
    spawn(spin, NULL);
    assert_ok(usleep(100000));
    int64_t start = treadle_now();
    int64_t sleeps = count_sleeps();
    assert_ok(usleep(WINDOW_US / 2));
    assert_at_most(count_sleeps() - sleeps, (treadle_now() - start) / (TREADLE_MS / 2));
    stop_and_join_all();
}

TEST(the_monitor_wakes_with_the_runtime, .procs = 1) {
    spawn_many(1, keep_yielding);
    stop_and_join_all();
    assert_eventually(is_quiet_for_a_window(1));
    spawn_many(2, spin);
    assert_eventually(loops_started() == 2);
    stop_and_join_all();
}
