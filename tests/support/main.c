/* The main function of every test program. `program CASE` runs one case in this process, which
 * suits a debugger; `program` runs each in a child. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"

static test_case *first_test;
static test_case **last_link = &first_test;

void register_test(test_case *test) {
    *last_link = test;
    last_link = &test->next;
}

static void apply_options(const test_case *test) {
    char value[512];
    if (test->procs) {
        snprintf(value, sizeof value, "%d", test->procs);
        assert_ok(setenv("TREADLE_PROCS", value, 1));
    }
    if (test->debug) {
        const char *inherited = getenv("TREADLE_DEBUG");
        if (inherited && *inherited)
            snprintf(value, sizeof value, "%s,%s", inherited, test->debug);
        else
            snprintf(value, sizeof value, "%s", test->debug);
        assert_ok(setenv("TREADLE_DEBUG", value, 1));
    }
}

/* cmocka catches crashes with handlers that longjmp. These are the ones that it replaced. */
static const int crash_signals[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
static struct sigaction crash_actions[COUNT_OF(crash_signals)];

static void save_crash_actions(void) {
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        assert_ok(sigaction(crash_signals[i], NULL, &crash_actions[i]));
}

static void restore_crash_actions(void) {
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        assert_ok(sigaction(crash_signals[i], &crash_actions[i], NULL));
}

static int call_body(void *arg) {
    const test_case *test = arg;
    test->body();
    return 0;
}

static void run_and_check_for_leaks(void **state) {
    test_case *test = *state;
    restore_crash_actions();
    apply_options(test);
    int threads = count_threads();
    int descriptors = count_descriptors();

    assert_ok(test->as_goroutine ? treadle_run(call_body, test) : call_body(test));
    if (test->endless)
        return;

    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
    assert_result(count_descriptors(), descriptors);
    /* The kernel counts a thread for a moment after it has been joined. */
    assert_eventually(count_threads() == threads);
}

static int run_here(test_case *test) {
    const struct CMUnitTest tests[] = {
        {.name = test->name, .test_func = run_and_check_for_leaks, .initial_state = test},
    };
    save_crash_actions();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

static int run_each_in_a_child(void) {
    int failures = 0;
    for (test_case *test = first_test; test; test = test->next) {
        pid_t pid = fork();
        assert_true(pid >= 0);
        if (pid == 0)
            exit(run_here(test));
        int status = 0;
        assert_result(waitpid(pid, &status, 0), pid);
        if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED_STATUS)) {
            fprintf(stderr, "[  FAILED  ] %s\n", test->name);
            failures++;
        }
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void *do_nothing(void *unused) {
    return unused;
}

/* It comes with the program's first thread, and must not pass for a leak. */
static void start_thread_of_sanitizer(void) {
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, do_nothing, NULL));
    assert_ok(pthread_join(thread, NULL));
    assert_eventually(count_threads() == 1);
}

int main(int argc, char **argv) {
    if (UNDER_TSAN)
        start_thread_of_sanitizer();
    assert_ok(setvbuf(stdout, NULL, _IOLBF, 0)); /* a failed assertion flushes nothing */
    assert_ok(setenv("CMOCKA_TEST_ABORT", "1", 1));
    if (argc == 1)
        return run_each_in_a_child();
    for (test_case *test = first_test; test; test = test->next) {
        if (argc == 2 && strcmp(test->name, argv[1]) == 0)
            return run_here(test);
    }
    fprintf(stderr, "usage: %s [CASE], where CASE is one of:\n", argv[0]);
    for (const test_case *test = first_test; test; test = test->next)
        fprintf(stderr, "  %s\n", test->name);
    return 2;
}
