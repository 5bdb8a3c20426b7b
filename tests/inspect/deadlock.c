/* Each case waits for something that takes longer than the first search for a deadlock, says that
 * it was woken, and then waits for good. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "states.h"
#include "support/workloads.h"

enum { DELAY_MS = 200, DEADLOCK_STATUS = 2 };
#define DELAY (DELAY_MS * TREADLE_MS)
#define HOUR (3600 * TREADLE_SEC)

static treadle_chan *bell;

static void ring(void *unused) {
    (void)unused;
    assert_ok(treadle_chan_send(bell, &(int){0}, TREADLE_FOREVER));
}

static void await_bell(void) {
    assert_ok(treadle_chan_recv(bell, &(int){0}, TREADLE_FOREVER));
}

static void wait_and_then_stick(void *wait) {
    alarm(PATIENCE / TREADLE_SEC);
    bell = treadle_chan_new(sizeof(int), 1);
    (*(void (**)(void))wait)();
    printf("woken"); /* and not flushed */
    wait_at_gate(NULL);
}

static const char *assert_deadlock(child_result child) {
    assert_exited(child, DEADLOCK_STATUS);
    assert_string_equal(child.out, "woken");
    assert_contains(child.err, "treadle: fatal: deadlock");
    return child.err;
}

static const char *assert_deadlock_only_after(void (*wait)(void)) {
    return assert_deadlock(go_in_child(wait_and_then_stick, (void *)&wait));
}

static void block_and_ring(void *unused) {
    assert_ok(poll(NULL, 0, DELAY_MS));
    ring(unused);
}

static void *ring_as_thread(void *unused) {
    block_and_ring(unused);
    return NULL;
}

static void await_thread(void) {
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, ring_as_thread, NULL));
    await_bell();
    assert_ok(pthread_join(thread, NULL));
}

TEST(not_while_another_thread_lives) {
    assert_deadlock_only_after(await_thread);
}

TEST(even_without_a_runtime) {
    assert_deadlock(run_in_child(wait_and_then_stick, (void *)&(void (*)(void)){await_thread}));
}

static void await_timers(void) {
    assert_ok(treadle_after_func(NULL, DELAY, ring, NULL));
    await_bell();
}

TEST(not_while_a_timer_is_pending) {
    assert_deadlock_only_after(await_timers);
}

static void abandon_long_waits(void) {
    assert_ok(treadle_sleep(DELAY));
    treadle_timer *timer = treadle_timer_new(HOUR);
    assert_ok(treadle_after_func(NULL, TREADLE_MS, ring, NULL));
    assert_ok(treadle_chan_recv(bell, &(int){0}, treadle_after(HOUR)));
    treadle_timer_free(timer);
}

TEST(stopped_timers_and_met_deadlines_give_no_hope) {
    assert_deadlock_only_after(abandon_long_waits);
}

static void await_ticks(void) {
    treadle_timer *ticker = treadle_ticker_new(DELAY);
    for (int i = 0; i < 2; i++)
        assert_ok(treadle_chan_recv(treadle_timer_chan(ticker), &(int64_t){0}, TREADLE_FOREVER));
    treadle_timer_free(ticker);
}

TEST(not_while_a_ticker_runs) {
    assert_deadlock_only_after(await_ticks);
}

static void await_descriptor(void) {
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    assert_ok(timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = DELAY}, NULL));
    assert_at_least(treadle_wait_fd(fd, POLLIN, TREADLE_FOREVER), 0);
}

TEST(not_while_a_descriptor_is_awaited) {
    assert_deadlock_only_after(await_descriptor);
}

static void await_signal(void) {
    assert_ok(treadle_signal_subscribe(bell, SIGUSR1));
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    assert_ok(timer_create(CLOCK_MONOTONIC, &event, &timer));
    assert_ok(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = DELAY}, NULL));
    await_bell();
    assert_ok(treadle_signal_unsubscribe(bell, SIGUSR1));
}

TEST(not_while_a_signal_is_subscribed_to) {
    assert_deadlock_only_after(await_signal);
}

static void announce_block_and_ring(void *unused) {
    treadle_blocking_enter();
    block_and_ring(unused);
}

static void compute_and_ring(void *unused) {
    for (int64_t end = treadle_now() + DELAY; treadle_now() < end;)
        burn_cpu(TREADLE_MS);
    ring(unused);
}

static void lock_sleep_and_ring(void *unused) {
    treadle_lock_thread();
    assert_ok(treadle_sleep(DELAY));
    ring(unused);
    wait_at_gate(unused);
}

static void (*ringer)(void *);

static void await_ringer(void) {
    assert_ok(treadle_go(ringer, NULL));
    await_bell();
}

TEST(not_during_a_blocking_call) {
    ringer = block_and_ring;
    assert_deadlock_only_after(await_ringer);
    ringer = announce_block_and_ring;
    assert_deadlock_only_after(await_ringer);
}

TEST(not_during_a_computation) {
    ringer = compute_and_ring;
    assert_deadlock_only_after(await_ringer);
}

TEST(locked_goroutines_count_as_others_do) {
    ringer = lock_sleep_and_ring;
    assert_contains(assert_deadlock_only_after(await_ringer), ", locked to thread]");
}

static void *stick_as_thread(void *unused) {
    wait_at_gate(unused);
    return NULL;
}

static void strand_a_thread(void) {
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, stick_as_thread, NULL));
}

TEST(a_thread_that_is_stuck_too_gives_no_hope) {
    assert_at_least(count_in(assert_deadlock_only_after(strand_a_thread), "plain thread"), 2);
}

static void shut_down_in_vain(void *unused) {
    alarm(PATIENCE / TREADLE_SEC);
    assert_ok(treadle_go_with(&(treadle_attr){.name = "porter"}, wait_at_gate, unused));
    printf("woken");
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

TEST(an_endless_shutdown_is_one) {
    assert_contains(assert_deadlock(run_in_child(shut_down_in_vain, NULL)), "\"porter\" [chan");
}

/* One baton passes among goroutines, timers and short-lived threads, so that at each moment only
 * one thing keeps the program alive. A shutdown searches for a deadlock every few milliseconds. */
static int64_t relay_ends;
static void pass_baton(void *unused);

static void *pass_as_thread(void *unused) {
    assert_ok(treadle_go(pass_baton, unused));
    return NULL;
}

static void pass_baton(void *unused) {
    int64_t now = treadle_now();
    pthread_t thread;
    if (now > relay_ends) {
        open_gate();
    } else if (now / 1024 % 3 == 0) {
        assert_ok(treadle_after_func(NULL, now % (200 * TREADLE_US), pass_baton, unused));
    } else if (now / 1024 % 3 == 1) {
        assert_ok(pthread_create(&thread, NULL, pass_as_thread, unused));
        assert_ok(pthread_detach(thread));
    } else {
        treadle_lock_thread();
        assert_ok(treadle_sleep(now % (100 * TREADLE_US)));
        assert_ok(treadle_go(pass_baton, unused)); /* and its thread ends with it */
    }
}

TEST(a_relay_raises_no_false_alarm) {
    relay_ends = treadle_now() + 2 * TREADLE_SEC;
    spawn(wait_at_gate, NULL);
    spawn(pass_baton, NULL);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_at_least(treadle_now(), relay_ends);
}
