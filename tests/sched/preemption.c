/* A goroutine that computes without end loses its P, is stopped, and notices nothing. */
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/test.h"
#include "support/workloads.h"

static atomic_int started;

static void loop_empty(void *unused) {
    (void)unused;
    started++;
    for (;;) {
    }
}

static void loop_on_arithmetic(void *unused) {
    (void)unused;
    started++;
    volatile double x = 1;
    for (;;)
        x = 3 - x;
}

static void loop_in_a_large_frame(void *unused) {
    (void)unused;
    volatile char frame[100000];
    started++;
    for (size_t i = 0;; i++)
        frame[i % sizeof frame] = (char)stopping();
}

GO_TEST(endless_loops_starve_no_sleeper, .procs = 1, .endless = true) {
    assert_ok(treadle_go(loop_empty, NULL));
    assert_ok(treadle_go(loop_on_arithmetic, NULL));
    assert_ok(treadle_go(loop_in_a_large_frame, NULL));
    assert_eventually(started == 3);
    for (int i = 0; i < 10; i++)
        assert_ok(treadle_sleep(TREADLE_MS));
}

static atomic_int turn;

static void take_turns(void *arg) {
    for (int mine = number_of(arg); mine < 15; mine += 3) {
        while (turn != mine) {
        }
        turn++;
    }
}

GO_TEST(busy_waiters_take_turns_on_one_p, .procs = 1) {
    spawn_many(3, take_turns);
    join_all();
    assert_result(turn, 15);
}

TEST(preemption_works_without_membarrier, .procs = 1) {
    fake_syscall(SYS_membarrier, ENOSYS);
    spawn_many(3, take_turns);
    join_all();
    assert_result(turn, 15);
}

/* Each loop overruns by a kernel tick, 10 ms at most, which is little beside these slices. */
GO_TEST(the_preempted_stop_computing, .procs = 1, .debug = "slice=50000") {
    spawn_many(4, spin);
    assert_eventually(loops_started() == 4);
    int64_t start = treadle_now();
    int64_t cpu_start = process_cpu_ns();
    assert_ok(treadle_sleep(300 * TREADLE_MS));
    assert_at_most(process_cpu_ns() - cpu_start, (treadle_now() - start) * 3 / 2);
    stop_and_join_all();
}

/* It blocks the signal, which would then be left pending. */
static void compute_unstopped(void *unused) {
    (void)unused;
    sigset_t signals;
    sigset_t earlier;
    sigemptyset(&signals);
    sigaddset(&signals, SIGURG);
    assert_ok(pthread_sigmask(SIG_BLOCK, &signals, &earlier));
    started++;
    while (started < 2) {
    }
    burn_cpu(60 * TREADLE_MS);
    assert_ok(sigpending(&signals));
    assert_false(sigismember(&signals, SIGURG));
    assert_ok(pthread_sigmask(SIG_SETMASK, &earlier, NULL));
}

GO_TEST(with_the_signal_off_a_loop_loses_its_p_but_runs_on, .procs = 1,
        .debug = "asyncpreemptoff=1,slice=1000") {
    spawn_many(2, compute_unstopped);
    join_all();
}

static long sleeps_of_this_thread(void) {
    struct rusage usage;
    assert_ok(getrusage(RUSAGE_THREAD, &usage));
    return usage.ru_nvcsw;
}

static void poll_until_stopped_five_times(void *chan) {
    int tid = thread_id();
    long before = sleeps_of_this_thread();
    while (sleeps_of_this_thread() - before < 5) {
        assert_result(treadle_chan_recv(chan, NULL, TREADLE_NOW), -ETIMEDOUT);
        spawn(keep_yielding, NULL);
        burn_cpu(200 * TREADLE_US);
        assert_result(thread_id(), tid);
    }
    started++;
}

GO_TEST(calls_that_cannot_wait_preempt_but_keep_the_thread, .procs = 1,
        .debug = "asyncpreemptoff=1,slice=1000") {
    treadle_chan *chan = treadle_chan_new(0, 0);
    spawn(poll_until_stopped_five_times, chan);
    spawn(poll_until_stopped_five_times, chan);
    assert_eventually(started == 2);
    stop_and_join_all();
    treadle_chan_release(chan);
}

enum { LOOPS = 16, SLICE = 10 * TREADLE_MS };

/* Time is the CPU that the process used, which a loaded machine does not stretch. */
GO_TEST(a_woken_sleeper_does_not_queue_behind_the_preempted, .procs = 1) {
    spawn_many(LOOPS, spin);
    assert_eventually(loops_started() == LOOPS);
    int behind = 0;
    for (int i = 0; i < 20; i++) {
        int64_t before = process_cpu_ns();
        assert_ok(treadle_sleep(TREADLE_MS));
        behind += process_cpu_ns() - before > LOOPS * SLICE / 2;
    }
    assert_at_most(behind, 5);
    stop_and_join_all();
}

static void sleep_and_work(void *unused) {
    (void)unused;
    while (!stopping()) {
        assert_ok(treadle_sleep(10 * TREADLE_US));
        burn_cpu(200 * TREADLE_US);
    }
}

GO_TEST(busy_sleepers_do_not_starve_the_preempted, .procs = 1) {
    int64_t before = process_cpu_ns();
    spawn_many(8, sleep_and_work);
    burn_cpu(100 * TREADLE_MS);
    assert_at_most(process_cpu_ns() - before, 10 * 100 * TREADLE_MS);
    stop_and_join_all();
}

/* Each of these fails with EINTR after any handler, SA_RESTART or not. */
static void wait_in_nanosleep(void) {
    int64_t start = treadle_now();
    assert_ok(nanosleep(&(struct timespec){.tv_nsec = TREADLE_MS}, NULL));
    assert_at_least(treadle_now() - start, TREADLE_MS);
}

static void wait_in_poll(void) {
    assert_ok(poll(NULL, 0, 1));
}

static void wait_in_sem_timedwait(void) {
    sem_t semaphore;
    assert_ok(sem_init(&semaphore, 0, 0));
    struct timespec until;
    assert_ok(clock_gettime(CLOCK_REALTIME, &until));
    until.tv_sec += (until.tv_nsec + TREADLE_MS) / TREADLE_SEC;
    until.tv_nsec = (until.tv_nsec + TREADLE_MS) % TREADLE_SEC;
    assert_result(sem_timedwait(&semaphore, &until), -1);
    assert_result(errno, ETIMEDOUT);
}

static void wait_in_recv(void) {
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    struct timeval limit = {.tv_usec = 1000};
    assert_ok(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    char byte = 0;
    assert_result(recv(ends[0], &byte, 1, 0), -1);
    assert_result(errno, EAGAIN);
    assert_ok(close(ends[0]) | close(ends[1]));
}

static void (*const waits[])(void) = {wait_in_nanosleep, wait_in_poll, wait_in_sem_timedwait,
                                      wait_in_recv};

static void compute_then_wait(void *arg) {
    bool announced = number_of(arg) % 2;
    for (int i = 0; i < 24; i++) {
        burn_cpu(i % 7 * 700 * TREADLE_US);
        if (announced)
            treadle_syscall_enter();
        waits[number_of(arg) / 2]();
        if (announced)
            treadle_syscall_exit();
    }
    started++;
}

GO_TEST(no_call_fails_with_eintr, .procs = 1, .debug = SHORT_SLICES) {
    spawn(spin, NULL);
    spawn_many(2 * COUNT_OF(waits), compute_then_wait);
    assert_eventually(started == 2 * COUNT_OF(waits));
    stop_and_join_all();
}

static void arm_and_stop_timers(void *chan) {
    while (!stopping()) {
        treadle_deadline soon = treadle_after(100 * TREADLE_US);
        int result = treadle_id() % 3 ? treadle_chan_recv(chan, NULL, soon)
                                      : treadle_chan_send(chan, NULL, soon);
        assert_true(result == 0 || result == -ETIMEDOUT);
    }
}

GO_TEST(a_heartbeat_outlives_preemption_inside_the_runtime, .procs = 2, .debug = SHORT_SLICES) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    for (int i = 0; i < SCALED(4000); i++)
        spawn(arm_and_stop_timers, chan);
    for (int beat = 0; beat < 30; beat++)
        assert_ok(treadle_sleep(5 * TREADLE_MS));
    stop_and_join_all();
    treadle_chan_release(chan);
}
