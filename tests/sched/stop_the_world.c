/* While the world is stopped, no goroutine's code runs. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static _Atomic uint64_t steps;
static atomic_int started;
static atomic_int stops;

static void expect_stillness(void *unused) {
    (void)unused;
    uint64_t before = steps;
    int stops_before = stops;
    nanosleep(&(struct timespec){.tv_nsec = 300 * TREADLE_US}, NULL);
    assert_result(steps, before);
    assert_result(stops++, stops_before);
}

enum { COMPUTING, YIELDING, SLEEPING, UNANNOUNCED, ANNOUNCED, BLOCKING, LOCKED, KINDS };

static void keep_stepping(void *arg) {
    int kind = number_of(arg) % KINDS;
    if (kind == LOCKED)
        treadle_lock_thread();
    for (started++; !stopping(); steps++) {
        if (kind == YIELDING || kind == LOCKED)
            treadle_yield();
        if (kind == SLEEPING)
            assert_ok(treadle_sleep(50 * TREADLE_US));
        if (kind == ANNOUNCED)
            treadle_syscall_enter();
        if (kind == BLOCKING)
            treadle_blocking_enter();
        if (kind == UNANNOUNCED || kind == ANNOUNCED || kind == BLOCKING) {
            usleep(100);
            steps++;
        }
    }
}

static int stop_repeatedly(void *unused) {
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_stop_the_world(expect_stillness, unused));
        uint64_t before = steps;
        assert_eventually(steps != before);
    }
    return 0;
}

TEST(every_kind_of_goroutine_stands_still, .debug = "slice=1000") {
    spawn_many(KINDS, keep_stepping);
    assert_eventually(started == KINDS);
    treadle_group *stoppers = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(stoppers, stop_repeatedly, NULL));
    assert_ok(treadle_group_go(stoppers, stop_repeatedly, NULL));
    assert_ok(stop_repeatedly(NULL));
    assert_ok(treadle_group_join(stoppers));
    stop_and_join_all();
    assert_result(stops, 30);
}

static int ends[2];

static void step_after_reading(void *unused) {
    (void)unused;
    started = thread_id();
    while (read(ends[0], &(char){0}, 1) != 1)
        assert_result(errno, EINTR);
    steps++;
}

static void unblock_the_reader(void *unused) {
    assert_result(write(ends[1], "", 1), 1);
    for (int i = 0; i < 20; i++)
        expect_stillness(unused);
    assert_result(steps, 0);
}

GO_TEST(so_does_one_that_is_just_back_from_an_unannounced_call) {
    skip_if(UNDER_TSAN, "ThreadSanitizer holds signals back from a blocked read");
    assert_ok(pipe(ends));
    spawn(step_after_reading, NULL);
    assert_eventually(started && thread_state(started) == 'S');
    assert_ok(treadle_stop_the_world(unblock_the_reader, NULL));
    join_all();
    assert_result(steps, 1);
    assert_ok(close(ends[0]) | close(ends[1]));
}

static void step(void *unused) {
    (void)unused;
    steps++;
}

static atomic_bool enough_started;

static void *start_goroutines(void *unused) {
    for (; !enough_started; started++) {
        assert_ok(treadle_go(step, unused));
        usleep(50);
    }
    return NULL;
}

static void let_the_thread_work(void *unused) {
    uint64_t before = steps;
    for (int enough = started + 3; started < enough;)
        expect_stillness(unused);
    assert_result(steps, before);
}

GO_TEST(plain_threads_carry_on_but_what_they_start_waits) {
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, start_goroutines, NULL));
    for (int i = 0; i < 10; i++)
        assert_ok(treadle_stop_the_world(let_the_thread_work, NULL));
    enough_started = true;
    assert_ok(pthread_join(thread, NULL));
    assert_eventually(steps == (uint64_t)started);
}

static void respawn(void *unused) {
    if (!stopping())
        spawn(respawn, unused);
}

static int resize_repeatedly(void *unused) {
    (void)unused;
    for (int i = 0; i < 200; i++)
        assert_at_least(treadle_set_procs(1 + i % 4), 1);
    return 0;
}

static void resize_until_stopped(void *unused) {
    (void)unused;
    for (uint64_t turn = treadle_id(); !stopping(); turn++)
        assert_at_least(treadle_set_procs(1 + (int)(turn % 2)), 1);
}

GO_TEST(a_crowd_that_retries_inside_the_runtime_holds_up_no_stop, .procs = 2) {
    for (int i = 0; i < SCALED(2000); i++)
        spawn(resize_until_stopped, NULL);
    for (int64_t until = treadle_now() + TREADLE_SEC; treadle_now() < until;)
        assert_ok(treadle_stop_the_world(step, NULL));
    stop_and_join_all();
}

GO_TEST(stops_and_resizes_do_not_deadlock, .procs = 3) {
    spawn(respawn, NULL);
    treadle_group *resizer = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(resizer, resize_repeatedly, NULL));
    for (int i = 0; i < 200; i++)
        assert_ok(treadle_stop_the_world(step, NULL));
    assert_ok(treadle_group_join(resizer));
    stop_and_join_all();
    assert_result(steps, 200);
}

static void await_report_with_sigurg_blocked(void *unused) {
    (void)unused;
    sigset_t urgent;
    assert_ok(sigemptyset(&urgent) | sigaddset(&urgent, SIGURG));
    assert_ok(pthread_sigmask(SIG_BLOCK, &urgent, NULL));
    started++;
    static char report[1024];
    assert_at_least(read(ends[0], report, sizeof report - 1), 1);
    assert_ok(pthread_sigmask(SIG_UNBLOCK, &urgent, NULL));
    assert_contains(report, "goroutine 1 \"deaf\\u000a\"");
    assert_contains(report, "SIGURG");
}

TEST(one_that_cannot_be_halted_is_named_and_awaited) {
    int true_stderr = dup(STDERR_FILENO);
    assert_ok(pipe(ends));
    assert_result(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    treadle_attr deaf = {.name = "deaf\n"};
    assert_ok(treadle_go_with(&deaf, await_report_with_sigurg_blocked, NULL));
    assert_eventually(started);
    assert_ok(treadle_stop_the_world(step, NULL));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(dup2(true_stderr, STDERR_FILENO), STDERR_FILENO);
    assert_result(steps, 1);
    assert_ok(close(ends[0]) | close(ends[1]) | close(true_stderr));
}
