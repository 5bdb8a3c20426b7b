/* A goroutine that blocks in the kernel gives up its P, whether or not it says so. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

typedef struct {
    void (*announce)(void);
    int ends[2];
    atomic_int tid;
    atomic_bool done;
} reader;

static void read_one_byte(void *arg) {
    reader *me = arg;
    int tid = thread_id();
    char byte = 0;
    if (me->announce)
        me->announce();
    me->tid = tid;
    ssize_t got = read(me->ends[0], &byte, 1);
    if (me->announce)
        treadle_syscall_exit();
    assert_result(got, 1);
    assert_result(byte, 'x');
    assert_result(thread_id(), tid);
    me->done = true;
}

static void read_after_a_timer(void *arg) {
    assert_ok(treadle_sleep(5 * TREADLE_MS));
    read_one_byte(arg);
}

/* The kernel shows the call that a sleeping thread is in, and its arguments. */
static bool is_blocked_in_read(const reader *who) {
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", who->tid);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    char *rest = fgets(text, sizeof text, file);
    assert_ok(fclose(file));
    return rest && text[0] != 'r' && strtol(text, &rest, 10) == SYS_read &&
           strtol(rest, NULL, 16) == who->ends[0];
}

static void start_readers(reader *readers, int count, void (*body)(void *)) {
    if (access("/proc/self/syscall", R_OK) != 0)
        skip_test("the kernel does not show which call a thread is in");
    for (int i = 0; i < count; i++) {
        assert_ok(pipe(readers[i].ends));
        spawn(body, &readers[i]);
    }
}

static void release_readers(reader *readers, int count) {
    for (int i = 0; i < count; i++) {
        assert_false(readers[i].done);
        assert_result(write(readers[i].ends[1], "x", 1), 1);
    }
    join_all();
    for (int i = 0; i < count; i++) {
        assert_true(readers[i].done);
        assert_ok(close(readers[i].ends[0]) | close(readers[i].ends[1]));
    }
}

static void compute_beside_readers(int count, void (*announce)(void)) {
    reader readers[4] = {{0}};
    for (int i = 0; i < count; i++)
        readers[i].announce = announce;
    start_readers(readers, count, read_one_byte);
    for (int i = 0; i < count; i++)
        assert_eventually(is_blocked_in_read(&readers[i]));

    for (int step = 0; step < 20; step++) {
        burn_cpu(TREADLE_MS);
        treadle_yield();
        for (int i = 0; i < count; i++)
            assert_true(is_blocked_in_read(&readers[i]));
    }
    release_readers(readers, count);
}

/* Slices are endless here, so only a handoff can free the P. */
GO_TEST(one_unannounced_reader, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(1, NULL);
}

GO_TEST(four_unannounced_readers, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(4, NULL);
}

GO_TEST(one_reader_that_may_block, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(1, treadle_syscall_enter);
}

GO_TEST(four_readers_that_may_block, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(4, treadle_syscall_enter);
}

GO_TEST(one_reader_that_will_block, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(1, treadle_blocking_enter);
}

GO_TEST(four_readers_that_will_block, .procs = 1, .debug = NO_PREEMPTION) {
    compute_beside_readers(4, treadle_blocking_enter);
}

GO_TEST(four_readers_with_default_slices, .procs = 1) {
    compute_beside_readers(4, NULL);
}

/* Each reader wakes in an idle runtime, on the thread that was watching the timers. */
GO_TEST(timers_outlive_goroutines_that_wake_and_block, .procs = 2, .debug = NO_PREEMPTION) {
    reader readers[5] = {{0}};
    start_readers(readers, 5, read_after_a_timer);
    assert_ok(treadle_sleep(50 * TREADLE_MS));
    for (int i = 0; i < 5; i++)
        assert_eventually(is_blocked_in_read(&readers[i]));
    release_readers(readers, 5);
}

static atomic_int sleepers;

static void usleep_until_all_do(void *unused) {
    (void)unused;
    sleepers++;
    while (sleepers < 20)
        assert_ok(usleep(2000));
}

GO_TEST(usleep_is_handed_off, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(20, usleep_until_all_do);
    join_all();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int waiting;

static void take_mutex(void *unused) {
    (void)unused;
    waiting++;
    assert_ok(pthread_mutex_lock(&mutex));
    assert_ok(pthread_mutex_unlock(&mutex));
}

TEST(a_pthread_mutex_is_handed_off, .procs = 1, .debug = NO_PREEMPTION) {
    assert_ok(pthread_mutex_lock(&mutex));
    spawn_many(10, take_mutex);
    assert_eventually(waiting == 10);
    assert_ok(pthread_mutex_unlock(&mutex));
    join_all();
}

static void (*const announcements[])(void) = {treadle_syscall_enter, treadle_blocking_enter};

static void fail_in_brackets(void *arg) {
    for (int i = 0; i < 20; i++) {
        int tid = thread_id();
        announcements[number_of(arg) % 2]();
        if (i % 2) /* Long enough to lose the P. */
            assert_ok(usleep(300));
        assert_result(close(-1), -1);
        treadle_syscall_exit();
        assert_result(errno, EBADF);
        assert_result(thread_id(), tid);
        errno = 0;
        treadle_yield();
    }
}

GO_TEST(the_thread_and_errno_survive_the_brackets, .procs = 2) {
    spawn_many(16, fail_in_brackets);
    join_all();
}

static atomic_int holding_a_p;

static void return_and_compute(void *arg) {
    for (int i = 0; i < 20; i++) {
        announcements[number_of(arg) % 2]();
        assert_ok(usleep(200));
        treadle_syscall_exit();
        assert_result(++holding_a_p, 1);
        burn_cpu(50 * TREADLE_US);
        holding_a_p--;
    }
}

GO_TEST(leaving_the_brackets_waits_for_a_p, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(8, return_and_compute);
    join_all();
}

static void announce_and_end(void *arg) {
    announcements[number_of(arg) % 2]();
}

GO_TEST(another_call_or_the_end_closes_an_announcement, .procs = 1) {
    for (size_t i = 0; i < COUNT_OF(announcements); i++) {
        announcements[i]();
        assert_ok(treadle_sleep(TREADLE_MS));
        treadle_syscall_exit();
        announcements[i]();
        announcements[i]();
        spawn_many(4, announce_and_end);
        join_all();
    }
}

TEST(a_plain_thread_may_use_the_brackets) {
    for (size_t i = 0; i < COUNT_OF(announcements); i++) {
        announcements[i]();
        errno = EXDEV;
        treadle_syscall_exit();
        assert_result(errno, EXDEV);
    }
}
