/* pthread_create can fail, or wait for a lock. This file puts its own in front of libc's. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static atomic_int allowance = INT32_MAX; /* How many more threads can be made. */
static atomic_int refusals;
static atomic_int attempts;

/* Stands for the lock of malloc, which pthread_create needs. */
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *), void *arg) {
    attempts++;
    assert_ok(pthread_mutex_lock(&heap_lock));
    assert_ok(pthread_mutex_unlock(&heap_lock));
    if (allowance <= 0) {
        refusals++;
        return EAGAIN;
    }
    allowance--;
    /* clang links a sanitizer's version into the program, where RTLD_NEXT would pass it by. */
    void *next = UNDER_SANITIZER ? dlsym(RTLD_DEFAULT, "__interceptor_pthread_create") : NULL;
    __typeof__(&pthread_create) real =
        (__typeof__(real))(next ? next : dlsym(RTLD_NEXT, "pthread_create"));
    return real(thread, attr, fn, arg);
}

static atomic_int ran;

static void count(void *unused) {
    (void)unused;
    ran++;
}

TEST(a_start_that_fails_at_any_thread_leaves_nothing, .procs = 2) {
    int threads = count_threads();
    int descriptors = count_descriptors();
    int allowed = 0;
    for (;; allowed++) {
        allowance = allowed;
        int result = treadle_go(count, NULL);
        if (result == 0)
            break;
        assert_result(result, -EAGAIN);
        assert_result(count_descriptors(), descriptors);
        assert_eventually(count_threads() == threads);
    }
    assert_at_least(allowed, 1);
    assert_eventually(ran == 1); /* What was accepted runs, with no more threads. */
}

enum { BLOCKERS = 30 };

static void block_until_all_do(void *unused) {
    count(unused);
    while (ran < BLOCKERS)
        assert_ok(usleep(2000));
}

static void hand_off_without_threads(void *unused) {
    (void)unused;
    spawn_many(1, count);
    join_all();
    ran = 0;
    allowance = 0;
    spawn_many(BLOCKERS, block_until_all_do);
    /* Spares are refused before any work waits, so only the warning shows that some does. */
    assert_eventually(lseek(STDERR_FILENO, 0, SEEK_CUR) > 0);
    int refused_so_far = refusals;
    assert_eventually(refusals >= refused_so_far + 2);
    assert_true(ran < BLOCKERS);
    allowance = INT32_MAX;
    join_all();
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

TEST(work_resumes_when_threads_can_be_made_again, .procs = 2) {
    child_result child = run_in_child(hand_off_without_threads, NULL);
    assert_exited(child, 0);
    assert_contains(child.err, "thread");
}

static void take_heap_lock(void *unused) {
    assert_ok(pthread_mutex_lock(&heap_lock));
    count(unused);
    assert_ok(pthread_mutex_unlock(&heap_lock));
}

/* Every spare thread ends up behind the lock, and so does the thread that would make more. */
GO_TEST(the_holder_of_the_heap_lock_runs_with_no_spare_thread, .procs = 1, .debug = "slice=1000") {
    assert_eventually(count_threads() >= 5); /* Let it make its spares first. */
    assert_ok(pthread_mutex_lock(&heap_lock));
    int attempts_before = attempts;
    spawn_many(50, take_heap_lock);
    while (attempts == attempts_before) {
    }
    burn_cpu(50 * TREADLE_MS);
    assert_ok(pthread_mutex_unlock(&heap_lock));
    join_all();
    assert_result(ran, 50);
}
