/* The runtime shares SIGURG and SIGSEGV with the program, and keeps its signal mask. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static atomic_int stopped_loops;

static void spin_until_stopped(void *unused) {
    (void)unused;
    struct rusage before;
    struct rusage now;
    assert_ok(getrusage(RUSAGE_THREAD, &before));
    do {
        burn_cpu(TREADLE_MS);
        assert_ok(getrusage(RUSAGE_THREAD, &now));
    } while (now.ru_nvcsw - before.ru_nvcsw < 3);
    stopped_loops++;
    spin(NULL);
}

static void check_that_loops_are_stopped(void) {
    stopped_loops = 0;
    spawn_many(2, spin_until_stopped);
    assert_eventually(stopped_loops == 2);
    stop_and_join_all();
}

static atomic_int urgent_signals;

static void count_urgent(int signal) {
    assert_result(signal, SIGURG);
    urgent_signals++;
}

static void count_urgent_with_info(int signal, siginfo_t *info, void *context) {
    assert_non_null(context);
    assert_result(info->si_pid, getpid());
    count_urgent(signal);
}

static void raise_urgent(void *unused) {
    (void)unused;
    assert_ok(raise(SIGURG));
}

static void check_chaining(const struct sigaction *action) {
    assert_ok(sigaction(SIGURG, action, NULL));
    check_that_loops_are_stopped();
    assert_result(urgent_signals, 0);
    raise_urgent(NULL);
    spawn(raise_urgent, NULL);
    join_all();
    assert_result(urgent_signals, 2);
}

TEST(an_earlier_sigurg_handler_gets_only_its_own, .procs = 1) {
    check_chaining(&(struct sigaction){.sa_handler = count_urgent});
}

TEST(an_earlier_sigurg_handler_gets_its_siginfo, .procs = 1) {
    check_chaining(
        &(struct sigaction){.sa_sigaction = count_urgent_with_info, .sa_flags = SA_SIGINFO});
}

TEST(handlers_are_chained_once_after_a_restart, .procs = 1) {
    assert_ok(sigaction(SIGURG, &(struct sigaction){.sa_handler = count_urgent}, NULL));
    for (int round = 1; round <= 3; round++) {
        spawn(raise_urgent, NULL);
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
        raise_urgent(NULL);
        assert_result(urgent_signals, 2 * round);
    }
}

static struct sigaction replaced;
static atomic_int passed_on;

static void pass_on(int signal, siginfo_t *info, void *context) {
    assert_at_most(++passed_on, 3);
    replaced.sa_sigaction(signal, info, context);
}

TEST(a_later_handler_may_pass_signals_back_after_a_restart, .procs = 1) {
    assert_ok(sigaction(SIGURG, &(struct sigaction){.sa_handler = count_urgent}, NULL));
    assert_result(treadle_procs(), 1);
    struct sigaction later = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
    assert_ok(sigaction(SIGURG, &later, &replaced));
    for (int round = 1; round <= 3; round++) {
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
        assert_result(treadle_procs(), 1);
        raise_urgent(NULL);
        assert_result(passed_on, round);
        assert_result(urgent_signals, round);
    }
}

GO_TEST(a_stray_sigurg_is_ignored, .procs = 1) {
    raise_urgent(NULL);
    check_that_loops_are_stopped();
}

static volatile char *forbidden;

static void forbid_a_page(void) {
    forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(forbidden != MAP_FAILED);
}

static void touch_forbidden(void *unused) {
    (void)unused;
    *forbidden = 7;
}

static void allow_the_page(int signal, siginfo_t *info, void *context) {
    (void)context;
    assert_result(signal, SIGSEGV);
    assert_true(info->si_addr == forbidden);
    assert_ok(mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE));
}

TEST(an_earlier_sigsegv_handler_can_mend_a_fault) {
    struct sigaction action = {.sa_sigaction = allow_the_page, .sa_flags = SA_SIGINFO};
    assert_ok(sigaction(SIGSEGV, &action, NULL));
    forbid_a_page();
    spawn(touch_forbidden, NULL);
    join_all();
    assert_result(*forbidden, 7);

    forbid_a_page();
    touch_forbidden(NULL);
    assert_result(*forbidden, 7);
}

static void raise_segv(void *unused) {
    (void)unused;
    assert_ok(raise(SIGSEGV));
}

TEST(another_fault_kills_as_it_would_without_treadle) {
    assert_true(signal(SIGSEGV, SIG_DFL) != SIG_ERR); /* A sanitizer may have its own. */
    forbid_a_page();
    child_result child = go_in_child(touch_forbidden, NULL);
    assert_killed(child, SIGSEGV);
    assert_null(strstr(child.err, "stack overflow"));
    assert_killed(go_in_child(raise_segv, NULL), SIGSEGV);
}

static bool is_blocked(int signal) {
    sigset_t mask;
    assert_ok(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return sigismember(&mask, signal) == 1;
}

static atomic_int arrived;

/* They wait for each other in the kernel, so each checks a different thread. */
static void check_mask(void *unused) {
    (void)unused;
    for (arrived++; arrived < 10;)
        assert_ok(usleep(1000));
    assert_true(is_blocked(SIGUSR1));
    assert_false(is_blocked(SIGUSR2));
    assert_false(is_blocked(SIGURG));
    assert_false(is_blocked(SIGSEGV));
}

TEST(threads_inherit_the_mask_less_sigurg_and_sigsegv, .procs = 1) {
    sigset_t mask;
    assert_ok(sigemptyset(&mask) | sigaddset(&mask, SIGUSR1));
    assert_ok(sigaddset(&mask, SIGURG) | sigaddset(&mask, SIGSEGV));
    assert_ok(pthread_sigmask(SIG_SETMASK, &mask, NULL));

    spawn_many(10, check_mask);
    join_all();
    check_that_loops_are_stopped();
    assert_true(is_blocked(SIGURG) && is_blocked(SIGSEGV) && !is_blocked(SIGUSR2));
}
