/* Misuse aborts, with a message that names it. */
#include <pthread.h>

#include "calls.h"

static treadle_mutex mutex;
static treadle_rwlock rwlock;
static treadle_waitgroup jobs;
static treadle_semaphore permits;
static treadle_once once;

static void unlock_mutex(void *used_before) {
    if (used_before) {
        treadle_mutex_lock(&mutex);
        treadle_mutex_unlock(&mutex);
    }
    treadle_mutex_unlock(&mutex);
}

static void wait_unlocked(void *unused) {
    (void)unused;
    treadle_cond_wait(&(treadle_cond){0}, &mutex, TREADLE_FOREVER);
}

TEST(a_mutex_that_is_not_locked) {
    assert_aborts(unlock_mutex, NULL, "unlock");
    assert_aborts(unlock_mutex, &mutex, "mutex");
    assert_aborts(wait_unlocked, NULL, "mutex");
}

static void end_write(void *as_reader) {
    if (as_reader)
        treadle_rwlock_read_lock(&rwlock);
    treadle_rwlock_unlock(&rwlock);
}

static void end_read(void *as_writer) {
    if (as_writer)
        treadle_rwlock_lock(&rwlock);
    treadle_rwlock_read_unlock(&rwlock);
}

TEST(an_rwlock_in_the_wrong_mode) {
    assert_aborts(end_write, NULL, "not locked for writing");
    assert_aborts(end_write, &rwlock, "not locked for writing");
    assert_aborts(end_read, NULL, "not locked for reading");
    assert_aborts(end_read, &rwlock, "not locked for reading");
}

static void add_jobs(void *count) {
    treadle_waitgroup_add(&jobs, 1);
    treadle_waitgroup_add(&jobs, *(int64_t *)count);
}

TEST(a_wait_group_out_of_range) {
    assert_aborts(add_jobs, &(int64_t){-2}, "negative");
    assert_aborts(add_jobs, &(int64_t){INT64_MIN}, "wait group");
    assert_aborts(add_jobs, &(int64_t){INT64_MAX}, "wait group");
}

static void acquire(void *count) {
    treadle_semaphore_acquire(&permits, *(int64_t *)count, TREADLE_NOW);
}

static void release_twice(void *count) {
    treadle_semaphore_release(&permits, *(int64_t *)count);
    treadle_semaphore_release(&permits, *(int64_t *)count);
}

TEST(a_semaphore_out_of_range) {
    assert_aborts(acquire, &(int64_t){-1}, "negative");
    assert_aborts(release_twice, &(int64_t){-1}, "negative");
    assert_aborts(release_twice, &(int64_t){INT64_MAX}, "too many permits");
    assert_aborts(release_twice, &(int64_t){INT64_C(1) << 61}, "too many permits");
}

static void recurse(void *unused) {
    treadle_once_do(&once, recurse, unused);
}

TEST(a_once_within_itself) {
    assert_aborts(recurse, NULL, "its own function");
}

static void tick(void *period) {
    treadle_timer_reset(treadle_ticker_new(*(int64_t *)period), -1);
}

static void call_nothing_later(void *unused) {
    treadle_after_func(NULL, AN_HOUR, NULL, unused);
}

TEST(a_timer_that_makes_no_sense) {
    assert_aborts(tick, &(int64_t){0}, "period");
    assert_aborts(tick, &(int64_t){AN_HOUR}, "period");
    assert_aborts(call_nothing_later, NULL, "null function");
}

static int join_own_group(void *group) {
    return treadle_group_join(group);
}

static int limit_own_group(void *group) {
    treadle_group_set_limit(group, 2);
    return 0;
}

static int forget_a_hook(void *unused) {
    return !treadle_cancel_hook_add(spin, unused);
}

static void run_member(void *fn) {
    treadle_group *group = new_group(TREADLE_FOREVER);
    assert_ok(treadle_group_go(group, *(int (**)(void *))fn, group));
    treadle_group_join(group);
}

TEST(a_group_and_its_members) {
    typedef int (*member)(void *);
    assert_aborts(run_member, &(member){NULL}, "null function");
    assert_aborts(run_member, &(member){join_own_group}, "its own group");
    assert_aborts(run_member, &(member){limit_own_group}, "has members");
    assert_aborts(run_member, &(member){forget_a_hook}, "cancel hook");
}

static void join_nothing(void *unused) {
    treadle_group_join(unused);
}

static int make_a_child(void *child) {
    *(treadle_group **)child = new_group(TREADLE_FOREVER);
    return 0;
}

static void join_twice(void *unused) {
    (void)unused;
    treadle_group *group = new_group(TREADLE_FOREVER);
    treadle_group *child = NULL; /* It keeps its parent's memory. */
    assert_ok(treadle_group_go(group, make_a_child, &child));
    assert_ok(treadle_group_join(group));
    treadle_group_join(group);
}

TEST(a_group_that_is_not_there) {
    assert_aborts(join_nothing, NULL, "NULL group");
    assert_aborts(join_twice, NULL, "after its join");
}

static void end_thread(void *unused) {
    pthread_exit(unused);
}

TEST(a_goroutine_that_ends_its_thread) {
    skip_if(UNDER_TSAN, "ThreadSanitizer itself dies of it first");
    assert_aborts(end_thread, NULL, "pthread_exit");
}
