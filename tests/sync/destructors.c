/* The destructors of a worker's thread-locals may call Treadle. */
#include <pthread.h>

#include "calls.h"

static pthread_key_t key;
static atomic_int destructors_begun, destructors_ended;

static int set_thread_local(void *value) {
    return pthread_setspecific(key, value);
}

static int set_it_and_end_the_thread(void *value) {
    treadle_lock_thread();
    return set_thread_local(value);
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void fail_to_start_a_goroutine(void *unused) {
    assert_result(treadle_go(do_nothing, unused), -ESHUTDOWN);
    destructors_ended++;
}

TEST(one_that_the_shutdown_runs_cannot_start_work) {
    assert_ok(pthread_key_create(&key, fail_to_start_a_goroutine));
    assert_ok(treadle_run(set_thread_local, &key));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(destructors_ended, 1);
}

static void write_and_close(void *pipe) {
    treadle_io *ends = pipe;
    assert_result(treadle_read(ends[0], &(char){0}, 1, TREADLE_FOREVER), -ESHUTDOWN);
    assert_ok(treadle_write(ends[1], "bye", 3, NULL, TREADLE_FOREVER));
    assert_ok(treadle_close(ends[1]));
}

TEST(one_that_the_shutdown_runs_can_use_handles_but_not_wait_for_them) {
    treadle_io ends[2];
    assert_ok(treadle_pipe(&ends[0], &ends[1]));
    assert_ok(pthread_key_create(&key, write_and_close));
    assert_ok(treadle_run(set_thread_local, ends));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));

    char text[8];
    assert_result(treadle_read(ends[0], text, sizeof text, TREADLE_NOW), 3);
    assert_result(treadle_read(ends[0], text, sizeof text, TREADLE_NOW), 0);
    assert_ok(treadle_close(ends[0]));
}

static void receive(void *chan) {
    destructors_begun++;
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
    destructors_ended++;
}

TEST(a_shutdown_stops_no_timer_under_one_that_has_begun) {
    treadle_timer *timer = treadle_timer_new(AN_HOUR);
    assert_ok(pthread_key_create(&key, receive));
    assert_ok(treadle_run(set_it_and_end_the_thread, treadle_timer_chan(timer)));
    assert_eventually(destructors_begun == 1);
    assert_result(treadle_shutdown(treadle_after(TREADLE_MS)), -ETIMEDOUT);
    assert_true(treadle_timer_reset(timer, TREADLE_MS));
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(destructors_ended, 1);
    treadle_timer_free(timer);
}

TEST(threads_are_made_while_one_waits) {
    treadle_chan *chan = new_int_chan(0);
    assert_ok(pthread_key_create(&key, receive));
    assert_ok(treadle_run(set_it_and_end_the_thread, chan));
    for (int i = 0; i < 300; i++) /* By when its thread's memory is due for reuse. */
        assert_ok(treadle_run(set_it_and_end_the_thread, NULL));
    put_int(chan, 1);
    assert_eventually(destructors_ended == 1);
    treadle_chan_release(chan);
}
