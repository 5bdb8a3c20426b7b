/* Goroutines that are wired to their threads. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static _Thread_local volatile bool thread_is_taken;

static __attribute__((noinline)) bool on_a_taken_thread(void) {
    return thread_is_taken;
}

static void avoid_taken_threads(void *unused) {
    (void)unused;
    while (!stopping()) {
        assert_false(on_a_taken_thread());
        treadle_yield();
    }
}

static void wait_in_every_way(void *chan) {
    treadle_lock_thread();
    treadle_lock_thread();
    treadle_unlock_thread(); /* One lock is left. */
    int thread = thread_id();
    thread_is_taken = true;
    for (int i = 0; i < 10; i++) {
        treadle_yield();
        assert_result(thread_id(), thread);
        assert_ok(treadle_sleep(100 * TREADLE_US));
        assert_result(thread_id(), thread);
        assert_ok(treadle_chan_send(chan, NULL, TREADLE_FOREVER));
        assert_result(thread_id(), thread);
    }
    thread_is_taken = false;
    treadle_unlock_thread();
}

GO_TEST(a_locked_goroutine_and_its_thread_keep_to_each_other) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    spawn(avoid_taken_threads, NULL);
    for (int i = 0; i < 3; i++)
        spawn(wait_in_every_way, chan);
    for (int i = 0; i < 3 * 10; i++) {
        assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
        assert_false(on_a_taken_thread());
    }
    stop_and_join_all();
    treadle_chan_release(chan);
}

static void report_thread(void *out) {
    *(atomic_int *)out = thread_id();
}

static bool another_runs_on_my_thread(void) {
    int mine = thread_id();
    atomic_int theirs = 0;
    spawn(report_thread, &theirs);
    join_all();
    return theirs == mine;
}

GO_TEST(locks_nest_and_a_surplus_unlock_does_nothing, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_unlock_thread();
    treadle_lock_thread();
    treadle_lock_thread();
    assert_false(another_runs_on_my_thread());
    treadle_unlock_thread();
    assert_false(another_runs_on_my_thread());
    treadle_unlock_thread();
    assert_eventually(another_runs_on_my_thread());
}

static void spoil_the_thread(void *out) {
    treadle_lock_thread();
    thread_is_taken = true;
    report_thread(out);
}

static void do_nothing(void *unused) {
    (void)unused;
}

GO_TEST(a_thread_ends_with_a_goroutine_that_ends_locked) {
    spawn(avoid_taken_threads, NULL);
    for (int round = 0; round < 30; round++) {
        atomic_int thread = 0;
        spawn(spoil_the_thread, &thread);
        assert_ok(treadle_stop_the_world(do_nothing, NULL));
        assert_eventually(thread && thread_state(thread) == 0);
    }
    stop_and_join_all();
}

static void check_affinity(void *expected) {
    treadle_lock_thread(); /* Each of these needs a thread of its own. */
    cpu_set_t mask;
    assert_ok(sched_getaffinity(0, sizeof mask, &mask));
    assert_true(CPU_EQUAL(&mask, (cpu_set_t *)expected));
    assert_ok(treadle_sleep(TREADLE_MS));
}

GO_TEST(new_threads_inherit_nothing_from_a_locked_one) {
    cpu_set_t all;
    cpu_set_t one;
    assert_ok(sched_getaffinity(0, sizeof all, &all));
    if (CPU_COUNT(&all) == 1)
        skip_test("it needs two CPUs");
    treadle_lock_thread();
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_ok(sched_setaffinity(0, sizeof one, &one));
    for (int i = 0; i < 20; i++)
        spawn(check_affinity, &all);
    join_all();
}

static void write_a_byte(void *fd) {
    assert_result(write(*(int *)fd, "", 1), 1);
}

GO_TEST(the_p_is_handed_off_when_it_blocks, .procs = 1, .debug = NO_PREEMPTION) {
    void (*const announcements[])(void) = {NULL, treadle_syscall_enter, treadle_blocking_enter};
    int ends[2];
    assert_ok(pipe(ends));
    treadle_lock_thread();
    int thread = thread_id();
    for (size_t i = 0; i < COUNT_OF(announcements); i++) {
        spawn(write_a_byte, &ends[1]);
        if (announcements[i])
            announcements[i]();
        assert_result(read(ends[0], &(char){0}, 1), 1);
        if (announcements[i])
            treadle_syscall_exit();
        join_all();
        assert_result(thread_id(), thread);
    }
    assert_ok(close(ends[0]) | close(ends[1]));
}

static void yield_locked(void *unused) {
    treadle_lock_thread();
    keep_yielding(unused);
}

static void spin_locked(void *unused) {
    treadle_lock_thread();
    spin(unused);
}

GO_TEST(locked_loops_starve_no_sleeper, .procs = 1) {
    spawn(yield_locked, NULL);
    spawn(spin_locked, NULL);
    assert_eventually(loops_started() == 2);
    assert_ok(treadle_sleep(TREADLE_MS));
    stop_and_join_all();
}

static void nap_locked(void *unused) {
    (void)unused;
    treadle_lock_thread();
    assert_ok(treadle_sleep(TREADLE_MS));
    assert_at_most(count_threads(), 12 + 4); /* Main, the runtime's helpers, and some ending. */
    treadle_unlock_thread();
}

TEST(locked_goroutines_wait_their_turn_at_the_thread_cap, .procs = 2) {
    assert_ok(setenv("TREADLE_MAX_THREADS", "12", 1));
    spawn_many(100, nap_locked);
    join_all();
}

TEST(on_a_plain_thread_it_does_nothing) {
    treadle_lock_thread();
    assert_false(another_runs_on_my_thread());
    treadle_unlock_thread();
}
