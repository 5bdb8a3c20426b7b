/* Threads that are no goroutines share every kind of object with those that are. */
#include <pthread.h>

#include "calls.h"

enum { THREADS = 3, GOROUTINES = 3, PARTIES = THREADS + GOROUTINES, ROUNDS = 300 };

static treadle_mutex mutex;
static treadle_cond changed;
static treadle_rwlock rwlock;
static treadle_semaphore permit;
static treadle_chan *token;
static int turn;
static int counts[4]; /* Each is guarded in another way. */

static void increment_slowly(int *count) {
    int before = *count;
    treadle_yield();
    *count = before + 1;
}

static int increment_as_member(void *count) {
    increment_slowly(count);
    return 0;
}

static void use_everything(void *arg) {
    for (int round = 0; round < ROUNDS; round++) {
        errno = round;
        treadle_rwlock_lock(&rwlock);
        increment_slowly(&counts[0]);
        treadle_rwlock_unlock(&rwlock);
        treadle_rwlock_read_lock(&rwlock);
        assert_at_least(counts[0], round + 1);
        treadle_rwlock_read_unlock(&rwlock);

        assert_ok(treadle_semaphore_acquire(&permit, 1, treadle_after(PATIENCE)));
        treadle_group *group = new_group(treadle_after(AN_HOUR));
        assert_ok(treadle_group_go(group, increment_as_member, &counts[1]));
        assert_ok(treadle_group_join(group));
        treadle_semaphore_release(&permit, 1);

        treadle_case cases[] = {{.chan = token}, {.chan = token}};
        assert_at_least(treadle_select(cases, 2, treadle_after(PATIENCE)), 0);
        increment_slowly(&counts[2]);
        put_int(token, 0);

        treadle_mutex_lock(&mutex);
        while (turn % PARTIES != number_of(arg))
            assert_ok(treadle_cond_wait(&changed, &mutex, TREADLE_FOREVER));
        turn++;
        increment_slowly(&counts[3]);
        treadle_cond_broadcast(&changed);
        treadle_mutex_unlock(&mutex);
        assert_result(errno, round);
    }
}

static void *use_everything_on_a_thread(void *arg) {
    assert_result(treadle_id(), 0);
    use_everything(arg);
    return NULL;
}

TEST(threads_and_goroutines_exclude_and_wake_each_other) {
    token = new_int_chan(1);
    put_int(token, 0);
    treadle_semaphore_release(&permit, 1);
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        assert_ok(pthread_create(&threads[i], NULL, use_everything_on_a_thread,
                                 (void *)(GOROUTINES + i)));
    spawn_many(GOROUTINES, use_everything);
    for (int i = 0; i < THREADS; i++)
        assert_ok(pthread_join(threads[i], NULL));
    join_all();
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_result(counts[i], PARTIES * ROUNDS);
    treadle_chan_release(token);
}

TEST(each_wait_of_a_thread_times_out) {
    treadle_waitgroup jobs = {0};
    treadle_waitgroup_add(&jobs, 1);
    treadle_chan *chan = new_int_chan(0);
    treadle_mutex_lock(&mutex);
    int64_t start = treadle_now();
    assert_result(treadle_chan_recv(chan, NULL, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_chan_send(chan, &turn, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_select(NULL, 0, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_waitgroup_wait(&jobs, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_cond_wait(&changed, &mutex, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_result(treadle_semaphore_acquire(&permit, 1, treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_at_least(treadle_now() - start, 6 * TREADLE_MS);
    treadle_chan_release(chan);
}
