/* Dumps that nobody called for: SIGQUIT, overflow, misuse and a failed shutdown. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "states.h"
#include "support/workloads.h"

static void start_porter(void) {
    assert_ok(treadle_go_with(&(treadle_attr){.name = "porter"}, wait_at_gate, NULL));
    assert_eventually(stats_now().waiting == 1);
}

static void quit_under_load(void *unused) {
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR); /* a shell ignores it for a background job */
    start_porter();
    spawn(spin, unused);
    spawn_ping_pong(treadle_yield);
    assert_eventually(loops_started() >= 1);
    assert_ok(kill(getpid(), SIGQUIT));
    join_all();
}

TEST(sigquit_dumps_and_then_kills) {
    require_symbols();
    child_result child = run_in_child(quit_under_load, NULL);
    assert_killed(child, SIGQUIT);
    assert_contains(child.err, "treadle: SIGQUIT: 4 goroutines\n");
    assert_contains(child.err, "\"porter\" [chan receive");
    assert_contains(child.err, "    spin at ");
}

static NO_INLINE void raise_quit(void *unused) {
    (void)unused;
    assert_ok(raise(SIGQUIT));
}

TEST(sigquit_shows_the_goroutine_that_took_it) {
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    require_symbols();
    child_result child = go_in_child(raise_quit, NULL);
    assert_killed(child, SIGQUIT);
    assert_contains(child.err, "    raise_quit at ");
}

static atomic_int quits;

static void count_quit(int signal) {
    (void)signal;
    quits++;
}

static void handle_quit(void *before_start) {
    if (!*(bool *)before_start)
        treadle_procs();
    assert_true(signal(SIGQUIT, count_quit) != SIG_ERR);
    treadle_procs();
    raise_quit(NULL);
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    raise_quit(NULL);
    assert_result(quits, 2);
}

TEST(the_programs_handler_of_sigquit_wins) {
    for (int before_start = 0; before_start < 2; before_start++) {
        child_result child = run_in_child(handle_quit, &(bool){before_start});
        assert_exited(child, 0);
        assert_string_equal(child.err, "");
    }
}

TEST(a_shutdown_gives_sigquit_back) {
    assert_true(signal(SIGQUIT, SIG_DFL) != SIG_ERR);
    treadle_procs();
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
    assert_true(signal(SIGQUIT, SIG_DFL) == SIG_DFL);
}

static NO_INLINE void overflow(void *depth) { /* NOLINT(misc-no-recursion) */
    if (depth)
        overflow(&depth);
    KEEP_FRAME;
}

static void misuse(void *unused) {
    (void)unused;
    treadle_mutex_unlock(&(treadle_mutex){0});
    KEEP_FRAME;
}

static void start_culprit(void *fn) {
    treadle_attr attr = {.name = "culprit", .stack_size = 16384};
    assert_ok(treadle_go_with(&attr, *(void (**)(void *))fn, fn));
    assert_ok(treadle_sleep(PATIENCE));
}

TEST(overflow_and_misuse_show_the_culprit) {
    require_symbols();
    child_result child = run_in_child(start_culprit, (void *)&(void (*)(void *)){overflow});
    assert_true(child.signal != 0);
    assert_matches(child.err, "\"culprit\" \\[running]:\n(  .*\n)*    overflow at ");
    child = run_in_child(start_culprit, (void *)&(void (*)(void *)){misuse});
    assert_killed(child, SIGABRT);
    assert_matches(child.err, "\"culprit\" \\[running]:\n(  .*\n)*    misuse at ");
    assert_contains(child.err, "    started by start_culprit at ");
}

static void fail_to_shut_down(void *unused) {
    (void)unused;
    start_porter();
    assert_result(treadle_shutdown(treadle_after(TREADLE_MS)), -ETIMEDOUT);
    open_gate();
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

TEST(a_failed_shutdown_lists_who_remains) {
    child_result child = run_in_child(fail_to_shut_down, NULL);
    assert_exited(child, 0);
    assert_contains(child.err, "treadle: the shutdown timed out, with 1 goroutine\n");
    assert_contains(child.err, "\"porter\" [chan receive");
}

static atomic_bool is_in_destructor, may_leave_destructor;

static void linger(void *unused) {
    (void)unused;
    is_in_destructor = true;
    assert_eventually(may_leave_destructor);
}

static int end_with_a_thread_that_lingers(void *unused) {
    (void)unused;
    static pthread_key_t key;
    treadle_lock_thread();
    return pthread_key_create(&key, linger) | pthread_setspecific(key, &key);
}

static void fail_to_shut_down_for_a_thread(void *unused) {
    assert_ok(treadle_run(end_with_a_thread_that_lingers, unused));
    assert_eventually(is_in_destructor);
    assert_result(treadle_shutdown(TREADLE_NOW), -ETIMEDOUT);
    may_leave_destructor = true;
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

TEST(a_failed_shutdown_says_so_if_no_goroutine_remains) {
    child_result child = run_in_child(fail_to_shut_down_for_a_thread, NULL);
    assert_exited(child, 0);
    assert_contains(child.err, "treadle: the shutdown timed out, with no goroutine left");
}
