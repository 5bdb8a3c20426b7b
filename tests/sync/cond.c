/* The condition variable. */
#include "calls.h"

static treadle_mutex mutex;
static treadle_cond cond;

static int wait_once(void *unused) {
    (void)unused;
    treadle_mutex_lock(&mutex);
    int result = treadle_cond_wait(&cond, &mutex, TREADLE_FOREVER);
    assert_false(treadle_mutex_trylock(&mutex));
    treadle_mutex_unlock(&mutex);
    return result;
}

GO_TEST(a_signal_wakes_the_oldest_and_a_broadcast_all, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_cond_signal(&cond); /* Neither is remembered. */
    treadle_cond_broadcast(&cond);
    call waiters[20];
    for (int i = 0; i < 20; i++)
        begin_call(&waiters[i], wait_once, NULL);
    for (int i = 0; i < 10; i++) {
        assert_true(is_waiting(&waiters[i]));
        treadle_cond_signal(&cond);
        assert_ok(end_call(&waiters[i]));
    }
    treadle_cond_broadcast(&cond);
    begin_call(&waiters[0], wait_once, NULL);
    for (int i = 10; i < 20; i++)
        assert_ok(end_call(&waiters[i]));
    assert_true(is_waiting(&waiters[0]));
    treadle_cond_signal(&cond);
    assert_ok(end_call(&waiters[0]));
}

GO_TEST(a_wait_that_times_out_returns_locked) {
    treadle_mutex_lock(&mutex);
    assert_result(treadle_cond_wait(&cond, &mutex, TREADLE_NOW), -ETIMEDOUT);
    treadle_deadline deadline = treadle_after(TREADLE_MS);
    assert_result(treadle_cond_wait(&cond, &mutex, deadline), -ETIMEDOUT);
    assert_at_least(treadle_now(), deadline.ns);
    assert_false(treadle_mutex_trylock(&mutex));
    treadle_mutex_unlock(&mutex);
    assert_result(call_cancelled(wait_once, NULL), -ECANCELED);
}

GO_TEST(a_cancelled_wait_relocks_and_uses_no_signal, .procs = 1, .debug = NO_PREEMPTION) {
    call first;
    call second;
    begin_call(&first, wait_once, NULL);
    begin_call(&second, wait_once, NULL);
    treadle_mutex_lock(&mutex);
    treadle_group_cancel(first.group);
    treadle_cond_signal(&cond);
    assert_true(is_waiting(&first));
    treadle_mutex_unlock(&mutex);
    assert_result(end_call(&first), -ECANCELED);
    assert_ok(end_call(&second));
}

enum { PLAYERS = 8, TURNS = 1000 };
static int turn;

static void take_turns(void *arg) {
    for (int i = 0; i < TURNS; i++) {
        treadle_mutex_lock(&mutex);
        while (turn % PLAYERS != number_of(arg))
            assert_ok(treadle_cond_wait(&cond, &mutex, TREADLE_FOREVER));
        turn++;
        treadle_mutex_unlock(&mutex);
        treadle_cond_broadcast(&cond);
    }
}

GO_TEST(no_broadcast_is_lost) {
    spawn_many(PLAYERS, take_turns);
    join_all();
    assert_result(turn, PLAYERS * TURNS);
}
