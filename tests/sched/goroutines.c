/* Starting and ending goroutines. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/test.h"
#include "support/workloads.h"

static int store_id(void *id) {
    *(uint64_t *)id = treadle_id();
    return 42;
}

TEST(run_makes_a_goroutine_and_returns_its_result) {
    uint64_t id = 0;
    assert_result(treadle_run(store_id, &id), 42);
    assert_true(id != 0);
    assert_result(treadle_id(), 0);
}

GO_TEST(run_in_a_goroutine_is_a_call) {
    uint64_t id = 0;
    assert_result(treadle_run(store_id, &id), 42);
    assert_true(id == treadle_id());
}

static uint64_t ids[SCALED(5000)];

static void record_id(void *arg) {
    ids[number_of(arg)] = treadle_id();
}

static int compare_ids(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

GO_TEST(ids_are_never_reused) {
    for (intptr_t i = 0; i < (intptr_t)COUNT_OF(ids); i++) {
        spawn(record_id, (void *)i);
        if (i % 100 == 0)
            join_all();
    }
    join_all();
    qsort(ids, COUNT_OF(ids), sizeof ids[0], compare_ids);
    assert_true(ids[0] != 0);
    for (size_t i = 1; i < COUNT_OF(ids); i++)
        assert_true(ids[i - 1] < ids[i]);
}

static size_t copy_size;
static treadle_waitgroup original_changed;
static treadle_waitgroup copy_checked;

static void check_copy(void *arg) {
    assert_ok(treadle_waitgroup_wait(&original_changed, TREADLE_FOREVER));
    assert_result((uintptr_t)arg % alignof(max_align_t), 0);
    for (size_t i = 0; i < copy_size; i++)
        assert_result(((unsigned char *)arg)[i], (unsigned char)(i + copy_size));
    treadle_waitgroup_done(&copy_checked);
}

GO_TEST(an_argument_of_any_size_is_copied) {
    static unsigned char original[1 << 20];
    for (copy_size = 1; copy_size <= sizeof original; copy_size += copy_size / 2 + 1) {
        for (size_t i = 0; i < copy_size; i++)
            original[i] = (unsigned char)(i + copy_size);
        treadle_waitgroup_add(&original_changed, 1);
        treadle_waitgroup_add(&copy_checked, 1);
        assert_ok(treadle_go_with(&(treadle_attr){.arg_size = copy_size}, check_copy, original));
        memset(original, 0, copy_size);
        treadle_waitgroup_done(&original_changed);
        assert_ok(treadle_waitgroup_wait(&copy_checked, TREADLE_FOREVER));
    }
}

static void must_not_run(void *unused) {
    (void)unused;
    fail_test("a refused goroutine ran");
}

GO_TEST(sizes_that_are_too_large_are_refused) {
    static const treadle_attr refused[] = {
        {.stack_size = ((size_t)1 << 30) + 1},
        {.stack_size = SIZE_MAX},
        {.arg_size = SIZE_MAX},
        {.arg_size = SIZE_MAX - 8},
        {.arg_size = SIZE_MAX / 2},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_result(treadle_go_with(&refused[i], must_not_run, &i), -ENOMEM);
}

static void start_null(void *unused) {
    (void)unused;
    treadle_go(NULL, NULL);
}

TEST(a_null_function_is_fatal) {
    assert_aborts(start_null, NULL, "treadle: fatal:");
}

static atomic_int leaves;

static void grow_tree(void *depth) {
    if (number_of(depth) == 0) {
        leaves++;
        return;
    }
    for (int i = 0; i < 10; i++)
        assert_ok(treadle_go(grow_tree, (void *)(intptr_t)(number_of(depth) - 1)));
}

TEST(shutdown_waits_for_goroutines_that_others_start) {
    assert_ok(treadle_go_with(NULL, grow_tree, UNDER_TSAN ? (void *)3 : (void *)5));
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_result(leaves, UNDER_TSAN ? 1000 : 100000);
}

GO_TEST(the_most_ps_work, .procs = TREADLE_MAX_PROCS) {
    assert_result(treadle_procs(), TREADLE_MAX_PROCS);
    spawn(grow_tree, (void *)3);
    assert_eventually(leaves == 1000);
}

static void exit_beside_loops(void *unused) {
    (void)unused;
    spawn_many(3, spin);
    assert_eventually(loops_started() == 3);
    exit(7);
}

TEST(exit_does_not_wait_for_goroutines) {
    assert_exited(run_in_child(exit_beside_loops, NULL), 7);
    assert_exited(go_in_child(exit_beside_loops, NULL), 7);
}
