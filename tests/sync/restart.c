/* Shutdown leaves nothing, and the runtime starts again. */
#include <malloc.h>
#include <pthread.h>

#include "calls.h"

static atomic_int calls;

static void count_call(void *unused) {
    (void)unused;
    calls++;
}

static int use_a_bit_of_everything(void *unused) {
    static treadle_local key = {count_call};
    assert_ok(treadle_local_set(&key, &key));
    treadle_cancel_hook *hook = treadle_cancel_hook_add(count_call, unused);
    treadle_timer *ticker = treadle_ticker_new(TREADLE_MS);
    assert_ok(treadle_after_func(NULL, AN_HOUR, count_call, unused));
    treadle_lock_thread();
    assert_result(sleep_until_cancelled(unused), -ECANCELED);
    treadle_timer_free(ticker);
    assert_true(treadle_cancel_hook_remove(hook));
    return 0;
}

static void live_one_life(void) {
    calls = 0;
    treadle_group *group = new_group(treadle_after(2 * TREADLE_MS));
    for (int i = 0; i < 8; i++)
        assert_ok(treadle_group_go(group, use_a_bit_of_everything, NULL));
    assert_ok(treadle_group_join(group));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(calls, 2 * 8);
}

static size_t heap_in_use(void) {
#ifdef __GLIBC__
    return mallinfo2().uordblks;
#else
    return 0; /* musl does not tell, so only the address space is checked. */
#endif
}

TEST(many_lives_leave_no_thread_descriptor_or_memory) {
    skip_if(UNDER_SANITIZER, "a sanitizer replaces malloc, and keeps what is freed");
    use_one_malloc_arena();
    int threads = count_threads();
    int descriptors = count_descriptors();
    for (int life = 0; life < 5; life++)
        live_one_life();
    size_t heap = heap_in_use();
    int64_t addresses = address_space_bytes();
    for (int life = 0; life < 30; life++) {
        live_one_life();
        assert_result(count_descriptors(), descriptors);
        assert_eventually(count_threads() == threads);
    }
    assert_at_most(heap_in_use(), heap + 8192); /* malloc's own cache counts as used. */
    assert_at_most(address_space_bytes(), addresses + (1 << 20));
}

static int receive_and_count(void *chan) {
    calls += take_int(chan);
    return 0;
}

static int shut_down(void *unused) {
    (void)unused;
    return treadle_shutdown(TREADLE_FOREVER);
}

TEST(a_shutdown_that_fails_changes_nothing) {
    assert_result(treadle_run(shut_down, NULL), -EDEADLK);
    treadle_chan *chan = new_int_chan(0);
    treadle_group *group = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, receive_and_count, chan));
    assert_result(treadle_shutdown(TREADLE_NOW), -ETIMEDOUT);
    assert_result(treadle_shutdown(treadle_after(2 * TREADLE_MS)), -ETIMEDOUT);
    put_int(chan, 3);
    assert_ok(treadle_group_join(group));
    assert_result(calls, 3);
    treadle_chan_release(chan);
}

TEST(objects_outlive_the_runtime_and_timers_are_stopped) {
    treadle_chan *chan = new_int_chan(1);
    treadle_group *group = new_group(TREADLE_FOREVER);
    treadle_group *timed = new_group(treadle_after(AN_HOUR));
    treadle_timer *timers[3] = {treadle_timer_new(AN_HOUR), treadle_ticker_new(AN_HOUR)};
    assert_ok(treadle_after_func(&timers[2], AN_HOUR, count_call, NULL));
    put_int(chan, 4);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_ok(treadle_shutdown(TREADLE_NOW));

    assert_result(treadle_group_cancelled(timed), -ECANCELED);
    assert_ok(treadle_group_join(timed));
    assert_false(treadle_timer_stop(timers[0]));
    assert_false(treadle_timer_reset(timers[2], 1));
    assert_eventually(calls == 1);
    assert_ok(treadle_group_go(group, receive_and_count, chan));
    assert_ok(treadle_group_join(group));
    assert_result(calls, 5);
    for (int i = 0; i < 3; i++)
        treadle_timer_free(timers[i]);
    treadle_chan_release(chan);
}

static void *keep_starting_goroutines(void *unused) {
    for (int i = 0; i < 100; i++) {
        assert_ok(treadle_go(count_call, unused));
        treadle_timer_free(treadle_timer_new(TREADLE_US));
        assert_ok(treadle_sleep(i * 10 * TREADLE_US));
    }
    return NULL;
}

TEST(other_threads_may_start_work_during_a_shutdown) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_ok(pthread_create(&threads[i], NULL, keep_starting_goroutines, NULL));
    while (calls < 200) {
        assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
        assert_ok(treadle_sleep(50 * TREADLE_US));
    }
    for (int i = 0; i < 2; i++)
        assert_ok(pthread_join(threads[i], NULL));
}

TEST(a_shutdown_stops_a_ticker_that_has_paused_unread) {
    treadle_timer *ticker = treadle_ticker_new(TREADLE_US);
    treadle_chan *ticks = treadle_timer_chan(ticker);
    assert_eventually(treadle_chan_len(ticks) == 1);
    treadle_timer *later = treadle_timer_new(TREADLE_MS); /* It fires after the second tick. */
    assert_ok(treadle_chan_recv(treadle_timer_chan(later), NULL, TREADLE_FOREVER));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));

    assert_false(treadle_timer_reset(later, AN_HOUR)); /* The runtime starts again. */
    assert_ok(treadle_chan_recv(ticks, NULL, TREADLE_NOW));
    assert_result(treadle_chan_recv(ticks, NULL, treadle_after(10 * TREADLE_MS)), -ETIMEDOUT);
    assert_false(treadle_timer_stop(ticker));
    treadle_timer_free(ticker);
    treadle_timer_free(later);
}
