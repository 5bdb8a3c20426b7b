/* The mutex and the wait group. */
#include <string.h>

#include "calls.h"

static treadle_mutex mutex;
static int guarded;

static void count_under_the_mutex(void *arg) {
    for (int i = 0; i < 5000; i++) {
        if (i % 3 || !treadle_mutex_trylock(&mutex))
            treadle_mutex_lock(&mutex);
        int before = guarded;
        if (i % 64 == number_of(arg))
            treadle_yield();
        guarded = before + 1;
        treadle_mutex_unlock(&mutex);
    }
}

GO_TEST(only_one_holds_it, .debug = SHORT_SLICES) {
    spawn_many(20, count_under_the_mutex);
    join_all();
    assert_result(guarded, 20 * 5000);
}

static int lock_mutex(void *unused) {
    (void)unused;
    treadle_mutex_lock(&mutex);
    return 0;
}

GO_TEST(locking_ignores_cancellation_and_anyone_may_unlock, .procs = 1, .debug = NO_PREEMPTION) {
    assert_true(treadle_mutex_trylock(&mutex));
    assert_false(treadle_mutex_trylock(&mutex));
    call locker;
    begin_call(&locker, lock_mutex, NULL);
    treadle_group_cancel(locker.group);
    assert_true(is_waiting(&locker));
    treadle_mutex_unlock(&mutex);
    assert_ok(end_call(&locker));
    assert_false(treadle_mutex_trylock(&mutex));
    treadle_mutex_unlock(&mutex);
    assert_true(treadle_mutex_trylock(&mutex));
}

static void hog_the_mutex(void *unused) {
    (void)unused;
    while (!stopping()) {
        treadle_mutex_lock(&mutex);
        assert_ok(treadle_sleep(100 * TREADLE_US));
        treadle_mutex_unlock(&mutex);
    }
}

GO_TEST(one_who_relocks_at_once_starves_nobody, .debug = NO_PREEMPTION) {
    spawn(hog_the_mutex, NULL);
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_sleep(100 * TREADLE_US));
        call locker;
        begin_call(&locker, lock_mutex, NULL);
        assert_ok(end_call(&locker));
        treadle_mutex_unlock(&mutex);
    }
    stop_and_join_all();
}

static treadle_waitgroup jobs;

static int wait_for_jobs(void *unused) {
    (void)unused;
    return treadle_waitgroup_wait(&jobs, TREADLE_FOREVER);
}

GO_TEST(the_last_done_releases_every_waiter, .procs = 1, .debug = NO_PREEMPTION) {
    for (int round = 0; round < 4; round++) {
        call waiters[16];
        treadle_waitgroup_add(&jobs, 3);
        for (int i = 0; i < 16; i++)
            begin_call(&waiters[i], wait_for_jobs, NULL);
        treadle_waitgroup_add(&jobs, -2);
        for (int i = 0; i < 16; i++)
            assert_true(is_waiting(&waiters[i]));
        treadle_waitgroup_done(&jobs);
        treadle_waitgroup_add(&jobs, 1); /* Reuse must not hold back those released. */
        for (int i = 0; i < 16; i++)
            assert_ok(end_call(&waiters[i]));
        treadle_waitgroup_done(&jobs);
    }
}

GO_TEST(a_wait_group_obeys_deadlines_and_cancellation) {
    assert_ok(treadle_waitgroup_wait(&jobs, TREADLE_NOW));
    assert_result(call_cancelled(wait_for_jobs, NULL), -ECANCELED);
    treadle_waitgroup_add(&jobs, INT64_C(1) << 40);
    assert_result(treadle_waitgroup_wait(&jobs, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_waitgroup_wait(&jobs, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    call waiter;
    begin_call(&waiter, wait_for_jobs, NULL);
    treadle_group_cancel(waiter.group);
    assert_result(end_call(&waiter), -ECANCELED);
    treadle_waitgroup_add(&jobs, -(INT64_C(1) << 40));
    assert_ok(wait_for_jobs(NULL));
}

static void write_and_finish(void *slot) {
    ++*(int *)slot;
    treadle_waitgroup_done(&jobs);
}

GO_TEST(a_waiter_sees_what_the_jobs_wrote) {
    int slots[2] = {0};
    for (int round = 1; round <= SCALED(5000); round++) {
        treadle_waitgroup_add(&jobs, 2);
        assert_ok(treadle_go(write_and_finish, &slots[0]));
        assert_ok(treadle_go(write_and_finish, &slots[1]));
        assert_ok(wait_for_jobs(NULL));
        assert_result(slots[0] + slots[1], 2 * round);
    }
}
