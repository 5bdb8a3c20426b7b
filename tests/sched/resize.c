/* Changing the number of Ps. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

TEST(it_returns_the_previous_count_and_refuses_nonsense, .procs = 3) {
    assert_result(treadle_set_procs(0), -EINVAL);
    assert_result(treadle_set_procs(-1), -EINVAL);
    assert_result(treadle_set_procs(TREADLE_MAX_PROCS + 1), -EINVAL);
    assert_result(treadle_set_procs(TREADLE_MAX_PROCS), 3);
    assert_result(treadle_set_procs(1), TREADLE_MAX_PROCS);
    assert_result(treadle_set_procs(1), 1);
    assert_result(treadle_procs(), 1);
}

static atomic_int inside;

static void run_alone(void *unused) {
    (void)unused;
    for (int i = 0; i < 20; i++) {
        assert_result(++inside, 1);
        burn_cpu(20 * TREADLE_US);
        inside--;
        treadle_yield();
    }
}

GO_TEST(the_count_is_how_many_run_at_once, .procs = 1, .debug = NO_PREEMPTION) {
    assert_result(treadle_set_procs(5), 1);
    spawn_many(4, spin);
    assert_eventually(loops_started() == 4);
    stop_and_join_all();
    assert_result(treadle_set_procs(1), 5);
    spawn_many(8, run_alone);
    join_all();
}

static atomic_int promised;
static atomic_int kept;

static void keep_promise(void *unused) {
    (void)unused;
    kept++;
}

static void make_work(void *arg) {
    if (number_of(arg) == 0)
        treadle_lock_thread();
    for (int i = 0; !stopping(); i++) {
        promised += 2;
        assert_ok(treadle_go(keep_promise, NULL));
        assert_ok(treadle_after_func(NULL, i % 20 * TREADLE_MS, keep_promise, NULL));
        if (number_of(arg) == 1)
            treadle_syscall_enter();
        int pause_us = UNDER_TSAN ? 20000 : 100; /* or goroutines come faster than they can run */
        assert_ok(number_of(arg) <= 2 ? usleep(pause_us) : treadle_sleep(pause_us * TREADLE_US));
    }
}

static void resize_often(void *unused) {
    (void)unused;
    static const int counts[] = {1, 8, 2, 64, 3, 1, 2, 17};
    for (int i = 0; i < 40; i++) {
        assert_at_least(treadle_set_procs(i == 20 ? TREADLE_MAX_PROCS : counts[i % 8]), 1);
        assert_ok(treadle_sleep(200 * TREADLE_US));
    }
}

static int resize_as_member(void *unused) {
    resize_often(unused);
    return 0;
}

TEST(no_goroutine_or_timer_is_lost_under_load, .procs = 4) {
    spawn_many(8, make_work);
    spawn(spin, NULL);
    spawn_ping_pong(NULL);
    treadle_group *resizers = treadle_group_new(TREADLE_FOREVER);
    assert_ok(treadle_group_go(resizers, resize_as_member, NULL));
    resize_often(NULL);
    assert_ok(treadle_group_join(resizers));
    assert_at_least(treadle_set_procs(1), 1);
    stop_and_join_all();
    assert_at_least(promised, 1);
    assert_eventually(kept == promised);
}

static void use_one_cpu(cpu_set_t *before) {
    assert_ok(sched_getaffinity(getpid(), sizeof *before, before));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_ok(sched_setaffinity(getpid(), sizeof one, &one));
}

static void keep_napping(void *unused) {
    (void)unused;
    while (!stopping())
        assert_ok(treadle_sleep(TREADLE_MS));
}

TEST(the_default_follows_the_affinity_until_a_count_is_set) {
    assert_ok(unsetenv("TREADLE_PROCS"));
    int by_default = treadle_procs();
    if (by_default == 1)
        skip_test("it needs two CPUs");
    spawn(keep_napping, NULL);
    cpu_set_t all;
    use_one_cpu(&all);
    assert_eventually(treadle_procs() == 1);
    assert_ok(sched_setaffinity(0, sizeof all, &all));
    assert_eventually(treadle_procs() == by_default);

    assert_result(treadle_set_procs(by_default), by_default);
    use_one_cpu(&all);
    assert_ok(treadle_sleep(1200 * TREADLE_MS)); /* The runtime looks once a second. */
    assert_result(treadle_procs(), by_default);
    stop_and_join_all();
}
