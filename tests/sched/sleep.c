/* The clock, deadlines and sleeping. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "support/faults.h"
#include "support/test.h"
#include "support/workloads.h"

TEST(a_deadline_saturates) {
    assert_true(treadle_after(INT64_MAX).ns == TREADLE_FOREVER.ns);
    assert_true(treadle_after(INT64_MAX - 1).ns == TREADLE_FOREVER.ns);
    assert_true(treadle_after(INT64_MIN).ns != TREADLE_NOW.ns);
    assert_true(treadle_after(INT64_MIN).ns < treadle_now());
    int64_t before = treadle_now();
    int64_t deadline = treadle_after(TREADLE_SEC).ns;
    assert_in_range(deadline - TREADLE_SEC, before, treadle_now());
}

static void sleep_and_check(int64_t ns) {
    int64_t start = treadle_now();
    assert_ok(treadle_sleep(ns));
    assert_at_least(treadle_now() - start, ns);
}

static int sleep_briefly(void *unused) {
    (void)unused;
    static const int64_t lengths[] = {INT64_MIN,        0, 1, 50 * TREADLE_US, 200 * TREADLE_US,
                                      1500 * TREADLE_US};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (int round = 0; round < 50; round++)
            sleep_and_check(lengths[i]);
    }

    int64_t start = treadle_now();
    int64_t cpu_start = process_cpu_ns();
    for (int round = 0; round < 100; round++)
        sleep_and_check(1500 * TREADLE_US);
    assert_at_most(process_cpu_ns() - cpu_start, (treadle_now() - start) / 2); /* No spinning. */
    return 0;
}

GO_TEST(short_sleeps_are_never_early, .procs = 2) {
    sleep_briefly(NULL);
}

TEST(a_plain_thread_sleeps) {
    sleep_briefly(NULL);
}

TEST(sleeps_work_without_epoll_pwait2, .procs = 2) {
    fake_syscall(SYS_epoll_pwait2, ENOSYS);
    assert_ok(treadle_run(sleep_briefly, NULL));
}

/* Load can make any one sleep late, but not the best of thousands. */
GO_TEST(a_short_sleep_is_not_rounded_up_to_a_millisecond, .procs = 2) {
    int64_t give_up = treadle_now() + PATIENCE;
    for (int quick = 0; quick < 20;) {
        int64_t start = treadle_now();
        assert_ok(treadle_sleep(50 * TREADLE_US));
        quick += treadle_now() - start < 900 * TREADLE_US;
        assert_true(start < give_up);
    }
}

static void sleep_for_a_while(void *arg) {
    for (int round = 0; round < 5; round++)
        sleep_and_check((number_of(arg) * 7919 + round * 104729) % (5 * TREADLE_MS));
}

GO_TEST(many_sleepers_all_wake, .procs = 4) {
    spawn_many(SCALED(5000), sleep_for_a_while);
    join_all();
}

static atomic_bool woke;

static void sleep_for_ever(void *ns) {
    treadle_sleep((int64_t)(intptr_t)ns);
    woke = true;
}

GO_TEST(the_longest_sleep_neither_ends_nor_delays_others, .procs = 2, .endless = true) {
    spawn(sleep_for_ever, (void *)INT64_MAX);
    spawn(sleep_for_ever, (void *)(INT64_MAX / 2));
    for (int i = 0; i < 10; i++)
        sleep_and_check(2 * TREADLE_MS);
    assert_false(woke);
}

/* The poller is already asleep until the long timer when each short one is set. */
TEST(an_earlier_timer_interrupts_the_poller, .procs = 2, .endless = true) {
    spawn(sleep_for_ever, (void *)(3600 * TREADLE_SEC));
    for (intptr_t i = 0; i < 10; i++) {
        sleep_and_check(2 * TREADLE_MS);
        assert_ok(treadle_go(sleep_for_ever, (void *)TREADLE_MS));
        assert_eventually(woke);
        woke = false;
    }
}

static atomic_int alarms;

static void count_alarm(int signal) {
    (void)signal;
    alarms++;
}

static int sleep_through_signals(void *unused) {
    (void)unused;
    while (alarms < 20)
        sleep_and_check(30 * TREADLE_MS);
    return 0;
}

TEST(signals_do_not_shorten_a_sleep) {
    assert_ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL));
    struct itimerval every_ms = {.it_interval.tv_usec = 1000, .it_value.tv_usec = 1000};
    assert_ok(setitimer(ITIMER_REAL, &every_ms, NULL));
    sleep_through_signals(NULL);

    /* With the runtime started and this thread deaf, the signals land on the runtime's threads. */
    assert_ok(treadle_run(sleep_through_signals, NULL));
    sigset_t alarm;
    assert_ok(sigemptyset(&alarm) | sigaddset(&alarm, SIGALRM));
    assert_ok(pthread_sigmask(SIG_BLOCK, &alarm, NULL));
    alarms = 0;
    assert_ok(treadle_run(sleep_through_signals, NULL));
    assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}
