/* Goroutines that call Treadle or the kernel without end starve nobody, with or without signals. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static atomic_int ran;

static void count(void *unused) {
    (void)unused;
    ran++;
}

static void sleep_and_count(void *unused) {
    assert_ok(treadle_sleep(5 * TREADLE_MS));
    count(unused);
}

static void read_and_count(void *fd) {
    char byte = 0;
    assert_result(read(*(int *)fd, &byte, 1), 1);
    count(NULL);
}

static atomic_int turns;

static void queue_another_once(void) {
    if (++turns == 100)
        spawn(count, NULL);
}

TEST(ping_pong_starves_nobody, .procs = 1) {
    int ends[2];
    assert_ok(pipe(ends));
    spawn(read_and_count, &ends[0]);
    spawn(sleep_and_count, NULL);
    spawn_ping_pong(queue_another_once);
    assert_eventually(turns > 100);
    spawn(count, NULL);
    assert_result(write(ends[1], "x", 1), 1);
    assert_eventually(ran == 4);
    stop_and_join_all();
    assert_ok(close(ends[0]) | close(ends[1]));
}

static atomic_long heavy_ns;
static atomic_long light_ns;

static void heavy_turn(void) {
    burn_cpu(1000 * TREADLE_US);
    heavy_ns += 1000 * TREADLE_US;
}

static void light_turn(void) {
    burn_cpu(10 * TREADLE_US);
    light_ns += 10 * TREADLE_US;
}

/* If turns were shared out, and not time, the heavy pair would get 100 times as much. */
GO_TEST(a_ping_pong_pair_shares_one_slice, .procs = 1) {
    spawn_ping_pong(heavy_turn);
    spawn_ping_pong(light_turn);
    while (heavy_ns + light_ns < 150 * TREADLE_MS)
        assert_ok(treadle_sleep(20 * TREADLE_MS));
    stop_and_join_all();
    assert_at_most(heavy_ns, 20 * light_ns);
    assert_at_most(light_ns, 20 * heavy_ns);
}

static void respawn(void *unused) {
    if (!stopping())
        spawn(respawn, unused);
}

GO_TEST(a_chain_of_spawns_starves_nobody, .procs = 1) {
    spawn(count, NULL);
    spawn(respawn, NULL);
    assert_eventually(ran == 1);
    stop_and_join_all();
}

static void poll_and_yield(void *chan) {
    while (treadle_chan_recv(chan, NULL, TREADLE_NOW) != 0)
        treadle_yield();
}

GO_TEST(a_yielding_loop_starves_no_sleeper, .procs = 1) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    spawn(poll_and_yield, chan);
    assert_ok(treadle_sleep(10 * TREADLE_MS));
    assert_ok(treadle_chan_send(chan, NULL, TREADLE_FOREVER));
    join_all();
    treadle_chan_release(chan);
}

static void send_without_end(void *chan) {
    while (treadle_chan_send(chan, NULL, TREADLE_FOREVER) == 0) {
    }
}

static void close_later(void *chan) {
    assert_ok(treadle_sleep(20 * TREADLE_MS));
    assert_ok(treadle_chan_close(chan));
}

GO_TEST(a_channel_that_is_always_ready_starves_no_timer, .procs = 1) {
    treadle_chan *chan = treadle_chan_new(0, 64);
    spawn(close_later, chan);
    spawn(send_without_end, chan);
    spawn(send_without_end, chan);
    int result = 0;
    while (result == 0) {
        treadle_syscall_enter();
        assert_true(getppid() >= 0);
        treadle_syscall_exit();
        result = treadle_chan_recv(chan, NULL, TREADLE_FOREVER);
    }
    assert_result(result, -EPIPE);
    join_all();
    treadle_chan_release(chan);
}

static void write_without_end(void *announced) {
    int fd = open("/dev/null", O_WRONLY);
    while (!stopping()) {
        if (number_of(announced))
            treadle_syscall_enter();
        assert_result(write(fd, "x", 1), 1);
        if (number_of(announced))
            treadle_syscall_exit();
    }
    assert_ok(close(fd));
}

GO_TEST(quick_system_calls_starve_no_sleeper, .procs = 1) {
    spawn_many(3, write_without_end);
    for (int i = 0; i < 3; i++)
        assert_ok(treadle_sleep(10 * TREADLE_MS));
    stop_and_join_all();
}

static void pretend_to_block(void *arg) {
    static const int64_t lengths[] = {10 * TREADLE_US, 100 * TREADLE_US, 1000 * TREADLE_US};
    ran++;
    while (!stopping()) {
        treadle_syscall_enter();
        burn_cpu(lengths[number_of(arg) % 3]);
        treadle_syscall_exit();
    }
}

GO_TEST(loops_of_announced_calls_all_start, .procs = 2) {
    spawn_many(8, pretend_to_block);
    assert_eventually(ran == 8);
    stop_and_join_all();
}

/* It never parks, so it is always blocked, waiting to return, or having its turn. */
static void block_and_compute(void *unused) {
    (void)unused;
    while (!stopping()) {
        treadle_blocking_enter();
        usleep(100);
        treadle_syscall_exit();
        burn_cpu(7 * TREADLE_MS);
    }
}

GO_TEST(the_returning_and_the_preempted_together_starve_no_queue, .procs = 1) {
    spawn_many(2, spin);
    spawn_many(4, block_and_compute);
    for (int i = 0; i < 10; i++)
        treadle_yield();
    stop_and_join_all();
}

GO_TEST(a_slice_shorter_than_a_wake_up_starves_no_queue, .procs = 1, .debug = "slice=1") {
    spawn_many(3, spin);
    assert_eventually(loops_started() == 3);
    for (int i = 0; i < 10; i++)
        treadle_yield();
    stop_and_join_all();
}

static atomic_int slow_turns, turns_when_last_ran;

static void compute_and_yield(void *unused) {
    (void)unused;
    for (; !stopping(); slow_turns++) {
        burn_cpu(200 * TREADLE_US);
        treadle_yield();
    }
}

static void note_turns(void *unused) {
    turns_when_last_ran = slow_turns;
    count(unused);
}

TEST(yields_between_slow_turns_let_the_global_queue_go_first, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(2, compute_and_yield);
    assert_eventually(slow_turns > 200);
    spawn_many(20, note_turns);
    int turns_when_queued = slow_turns;
    assert_eventually(ran == 20);
    assert_at_most(turns_when_last_ran - turns_when_queued, 61);
    stop_and_join_all();
}

static atomic_int jobs_done;

static void compute_and_start_another(void *unused) {
    burn_cpu(200 * TREADLE_US);
    jobs_done++;
    if (!stopping())
        spawn(compute_and_start_another, unused);
}

TEST(slow_yielders_do_not_keep_each_other_in_that_queue, .procs = 1) {
    spawn_many(3, compute_and_start_another);
    assert_eventually(jobs_done > 100);
    spawn_many(3, compute_and_yield);
    assert_eventually(slow_turns > 10);
    int jobs_before = jobs_done;
    int turns_before = slow_turns;
    assert_eventually(jobs_done - jobs_before > 600);
    assert_at_least(slow_turns - turns_before, 600 / 15);
    stop_and_join_all();
}
