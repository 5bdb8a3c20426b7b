/* Correct programs that do what sanitizers find hard to follow. A report fails the process. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

enum { SIZE = 200 };

static treadle_waitgroup started;
static treadle_semaphore gate;

/* Out of line, so that the buffer is really in memory. */
__attribute__((noinline)) static void fill(char *buffer, size_t size) {
    memset(buffer, 1, size);
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

static void hold_until_let_through(void *block) {
    char local[SIZE];
    fill(local, SIZE);
    treadle_waitgroup_done(&started);
    assert_ok(treadle_semaphore_acquire(&gate, 1, TREADLE_FOREVER));
    assert_result(local[SIZE - 1], 1);
    free(block);
}

static void allocate_and_hold(void *unused) {
    (void)unused;
    char *blocks[1] = {malloc(SIZE)}; /* its address is taken, so it may be on a fake stack */
    hold_until_let_through(NULL);
    __asm__ volatile("" : : "r"(blocks) : "memory");
    free(blocks[0]);
}

static treadle_local key = {.destroy = free};

static void hold_in_a_local(void *unused) {
    assert_ok(treadle_local_set(&key, malloc(SIZE)));
    hold_until_let_through(unused);
}

static void park_holders(void) {
    treadle_io ends[2];
    assert_ok(treadle_memory_pair(&ends[0], &ends[1], SIZE));
    treadle_waitgroup_add(&started, 30);
    for (int i = 0; i < 10; i++) {
        assert_ok(treadle_go(allocate_and_hold, NULL));
        assert_ok(treadle_go(hold_in_a_local, NULL));
        assert_ok(treadle_go(hold_until_let_through, malloc(SIZE)));
        assert_ok(treadle_after_func(NULL, 10 * PATIENCE, free, malloc(SIZE)));
    }
    assert_ok(treadle_waitgroup_wait(&started, TREADLE_FOREVER));
}

TEST(main_returns_while_goroutines_hold_memory, .endless = true) {
    park_holders();
}

static void hold_memory_and_exit(void *unused) {
    (void)unused;
    char *volatile block = malloc(SIZE);
    park_holders();
    spawn(keep_yielding, NULL);
    exit(block ? 0 : 1); /* NOLINT(clang-analyzer-unix.Malloc) */
}

TEST(a_goroutine_exits_while_others_hold_memory) {
    child_result child = go_in_child(hold_memory_and_exit, NULL);
    assert_exited(child, 0);
    assert_string_equal(child.err, "");
}

GO_TEST(a_crowd_waits_at_once) {
    int count = UNDER_TSAN ? 500 : 1000;
    treadle_waitgroup_add(&started, count);
    for (int i = 0; i < count; i++)
        spawn(hold_until_let_through, malloc(SIZE));
    assert_ok(treadle_waitgroup_wait(&started, TREADLE_FOREVER));
    treadle_semaphore_release(&gate, count);
    join_all();
}

static void use_stack_and_errno(void *number) {
    char local[SIZE];
    fill(local, SIZE);
    assert_result(close(-1), -1);
    assert_result(errno, EBADF);
    errno = number_of(number);
    treadle_yield();
    assert_result(errno, number_of(number));
}

GO_TEST(goroutines_take_turns_with_stacks_and_errno) {
    for (int round = 0; round < 20; round++) {
        spawn_many(20, use_stack_and_errno);
        join_all();
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void jump_from_depth(jmp_buf target, int depth) {
    char local[SIZE];
    fill(local, SIZE);
    treadle_yield();
    if (depth > 0)
        jump_from_depth(target, depth - 1);
    if (local[0] == 1)
        longjmp(target, 1);
}

__attribute__((noinline)) static void use_a_large_frame(void) {
    char local[20 * SIZE];
    fill(local, sizeof local);
}

static void jump_and_reuse_the_stack(void *unused) {
    (void)unused;
    jmp_buf target;
    if (setjmp(target) == 0) {
        jump_from_depth(target, 5);
        fail_test("it did not jump");
    }
    use_a_large_frame();
}

GO_TEST(goroutines_longjmp_after_waiting) {
    spawn_many(20, jump_and_reuse_the_stack);
    join_all();
}

GO_TEST(loops_are_preempted, .procs = 1) {
    spawn_many(3, spin);
    assert_eventually(loops_started() == 3);
    stop_and_join_all();
}

static void *count_under_lock(void *counter) {
    static treadle_mutex mutex;
    for (int i = 0; i < 100; i++) {
        treadle_mutex_lock(&mutex);
        ++*(int *)counter;
        treadle_yield();
        treadle_mutex_unlock(&mutex);
    }
    return NULL;
}

static void count_as_goroutine(void *counter) {
    count_under_lock(counter);
}

TEST(threads_and_goroutines_share_a_lock_across_restarts) {
    int counter = 0;
    for (int round = 0; round < 3; round++) {
        pthread_t threads[2];
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            assert_ok(pthread_create(&threads[i], NULL, count_under_lock, &counter));
            spawn(count_as_goroutine, &counter);
        }
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            assert_ok(pthread_join(threads[i], NULL));
        assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    }
    assert_result(counter, 1200);
}
