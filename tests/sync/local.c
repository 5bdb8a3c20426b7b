/* Goroutine-locals. */
#include <pthread.h>

#include "calls.h"

static treadle_local plain;

static void keep_own_value(void *unused) {
    assert_null(treadle_local_get(&plain));
    assert_ok(treadle_local_set(&plain, &unused));
    for (int i = 0; i < 20; i++) {
        treadle_yield();
        assert_ptr_equal(treadle_local_get(&plain), &unused);
    }
}

GO_TEST(each_goroutine_starts_with_none_and_keeps_its_own) {
    assert_ok(treadle_local_set(&plain, &plain));
    for (int round = 0; round < 3; round++) {
        spawn_many(200, keep_own_value);
        join_all();
    }
    assert_ptr_equal(treadle_local_get(&plain), &plain);
}

enum { KEYS = 100000 };
static treadle_local keys[KEYS];
static int undestroyed;

static void destroy_newest(void *value) {
    assert_ptr_equal(value, &keys[--undestroyed]);
    assert_null(treadle_local_get(value));
    if (undestroyed > 0)
        assert_ptr_equal(treadle_local_get(&keys[undestroyed - 1]), &keys[undestroyed - 1]);
}

static int set_many(void *unused) {
    (void)unused;
    for (; undestroyed < KEYS; undestroyed++) {
        treadle_local *key = &keys[undestroyed];
        key->destroy = destroy_newest;
        assert_ok(treadle_local_set(key, &plain)); /* What is replaced is not destroyed. */
        assert_ok(treadle_local_set(key, key));
    }
    static treadle_local cleared = {destroy_newest};
    assert_ok(treadle_local_set(&cleared, &cleared));
    return treadle_local_set(&cleared, NULL);
}

TEST(many_values_are_destroyed_newest_first, .procs = 2) {
    assert_ok(treadle_run(set_many, NULL));
    assert_result(undestroyed, 0);
}

static treadle_mutex mutex;
static int destroyed;

static void count_slowly(void *value) {
    (void)value;
    treadle_mutex_lock(&mutex);
    assert_ok(treadle_sleep(10 * TREADLE_US));
    destroyed++;
    treadle_mutex_unlock(&mutex);
}

static void set_another(void *value) {
    static treadle_local another = {count_slowly};
    assert_ok(treadle_local_set(&another, value));
}

static int set_and_fail(void *unused) {
    (void)unused;
    static treadle_local first = {set_another};
    assert_ok(treadle_local_set(&first, &first));
    return 1;
}

GO_TEST(destructors_may_wait_and_finish_before_a_join) {
    treadle_group *group = new_group(TREADLE_FOREVER);
    for (int i = 0; i < 100; i++)
        assert_ok(treadle_group_go(group, set_and_fail, NULL));
    assert_result(treadle_group_join(group), 1);
    assert_result(destroyed, 100);
}

static void *use_on_a_thread(void *unused) {
    keep_own_value(unused);
    set_and_fail(unused);
    return NULL;
}

TEST(a_plain_thread_has_its_own_until_it_exits) {
    assert_ok(treadle_local_set(&plain, &plain));
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, use_on_a_thread, NULL));
    assert_ok(pthread_join(thread, NULL));
    assert_result(destroyed, 1);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_ptr_equal(treadle_local_get(&plain), &plain);
}
