/* What other runtimes have lost or broken when they switched between tasks. */
#include <pthread.h>
#include <stdatomic.h>

#include "support/test.h"
#include "support/workloads.h"

/* More of each than either processor has callee-saved registers. */
#define EACH_VALUE(action)                                                                    \
    action(0) action(1) action(2) action(3) action(4) action(5) action(6) action(7) action(8) \
        action(9) action(10) action(11)
#define LOAD(i)                \
    long whole##i = wholes[i]; \
    double real##i = reals[i];
#define CHECK(i) assert_true(whole##i == wholes[i] && real##i == reals[i]);

static void hold_values_over_a_switch(void *arg) {
    volatile long wholes[12];
    volatile double reals[12];
    for (int i = 0; i < 12; i++) {
        wholes[i] = 100 * number_of(arg) + i;
        reals[i] = (double)wholes[i] / 3;
    }
    EACH_VALUE(LOAD)
    treadle_yield();
    EACH_VALUE(CHECK)
}

GO_TEST(callee_saved_registers_survive, .procs = 1) {
    spawn_many(10, hold_values_over_a_switch);
    join_all();
}

static pthread_mutex_t owned = PTHREAD_MUTEX_INITIALIZER;
static int protected_count;

static void add_over_a_yield(void) {
    int seen = protected_count;
    treadle_yield();
    protected_count = seen + 1;
}

static void yield_under_a_pthread_mutex(void *unused) {
    (void)unused;
    treadle_lock_thread();
    assert_ok(pthread_mutex_lock(&owned));
    add_over_a_yield();
    assert_ok(pthread_mutex_unlock(&owned));
    treadle_unlock_thread();
}

/* This kind of mutex reports an unlock from the wrong thread, and a second lock from its own. */
GO_TEST(a_locked_goroutine_may_yield_under_a_pthread_mutex, .procs = 2) {
    pthread_mutexattr_t kind;
    assert_ok(pthread_mutexattr_init(&kind));
    assert_ok(pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK));
    assert_ok(pthread_mutex_init(&owned, &kind));
    spawn_many(100, yield_under_a_pthread_mutex);
    join_all();
    assert_result(protected_count, 100);
}

static treadle_mutex contended;
static atomic_int migrations;

static void destroy_under_contention(void *id) {
    int thread = thread_id();
    treadle_mutex_lock(&contended);
    add_over_a_yield();
    treadle_mutex_unlock(&contended);
    assert_ok(treadle_sleep(10 * TREADLE_US));
    assert_true(treadle_id() == (uintptr_t)id);
    migrations += thread_id() != thread;
}

static int end_with_a_destructor(void *unused) {
    (void)unused;
    static treadle_local key = {destroy_under_contention};
    return treadle_local_set(&key, (void *)(uintptr_t)treadle_id());
}

/* The code that ends a goroutine must not remember the thread on which the ending began. */
GO_TEST(a_goroutine_may_change_thread_in_its_destructors, .procs = 4) {
    for (int ended = 0; migrations < 100;) {
        treadle_group *group = treadle_group_new(TREADLE_FOREVER);
        assert_non_null(group);
        for (int i = 0; i < 200; i++, ended++)
            assert_ok(treadle_group_go(group, end_with_a_destructor, NULL));
        assert_ok(treadle_group_join(group));
        assert_result(protected_count, ended);
    }
}
