/* The weighted semaphore. */
#include "calls.h"

static treadle_semaphore permits;

static int acquire(void *count) {
    return treadle_semaphore_acquire(&permits, number_of(count), TREADLE_FOREVER);
}

static void assert_exactly_left(int64_t count) {
    assert_ok(treadle_semaphore_acquire(&permits, count, TREADLE_NOW));
    assert_result(treadle_semaphore_acquire(&permits, 1, TREADLE_NOW), -ETIMEDOUT);
}

GO_TEST(it_takes_all_or_nothing) {
    assert_exactly_left(0);
    treadle_semaphore_release(&permits, 3);
    assert_result(treadle_semaphore_acquire(&permits, 4, TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_semaphore_acquire(&permits, INT64_MAX, treadle_after(TREADLE_MS)),
                  -ETIMEDOUT);
    assert_result(call_cancelled(acquire, (void *)1), -ECANCELED);
    treadle_semaphore_release(&permits, INT64_C(1) << 60);
    assert_exactly_left((INT64_C(1) << 60) + 3);
}

GO_TEST(small_requests_wait_behind_a_large_one, .procs = 1, .debug = NO_PREEMPTION) {
    call large;
    call small[2];
    treadle_semaphore_release(&permits, 2);
    begin_call(&large, acquire, (void *)5);
    assert_result(treadle_semaphore_acquire(&permits, 1, TREADLE_NOW), -ETIMEDOUT);
    begin_call(&small[0], acquire, (void *)1);
    begin_call(&small[1], acquire, (void *)1);
    treadle_semaphore_release(&permits, 3);
    assert_ok(end_call(&large));
    assert_true(is_waiting(&small[0]));
    treadle_semaphore_release(&permits, 5);
    assert_ok(end_call(&small[0]));
    assert_ok(end_call(&small[1]));
    assert_exactly_left(3);
}

GO_TEST(a_waiter_that_gives_up_lets_those_behind_it_in, .procs = 1, .debug = NO_PREEMPTION) {
    call large;
    call small;
    treadle_semaphore_release(&permits, 2);
    begin_call(&large, acquire, (void *)5);
    begin_call(&small, acquire, (void *)1);
    treadle_group_cancel(large.group);
    assert_result(end_call(&large), -ECANCELED);
    assert_ok(end_call(&small));
    assert_exactly_left(1);
}

enum { SIZE = 5 };
static atomic_int held;

static void hold_at_random(void *arg) {
    uint64_t random = seed_random(number_of(arg));
    for (int i = 0; i < 2000; i++) {
        int count = 1 + random_below(&random, SIZE);
        int patience = random_below(&random, 40);
        treadle_deadline deadline = i % 2 ? treadle_after(patience * TREADLE_US) : TREADLE_FOREVER;
        int result = treadle_semaphore_acquire(&permits, count, deadline);
        if (result == -ETIMEDOUT)
            continue;
        assert_ok(result);
        assert_at_most(atomic_fetch_add(&held, count) + count, SIZE);
        if (patience % 4 == 0)
            treadle_yield();
        held -= count;
        treadle_semaphore_release(&permits, count);
    }
}

GO_TEST(time_outs_neither_lose_nor_make_permits) {
    treadle_semaphore_release(&permits, SIZE);
    spawn_many(16, hold_at_random);
    join_all();
    assert_exactly_left(SIZE);
}
