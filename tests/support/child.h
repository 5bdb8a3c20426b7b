/* Running a function in a child process, to see it die or to give it limits of its own. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include <signal.h>

typedef struct {
    int exit_status; /* -1 if a signal ended it. */
    int signal;      /* 0 if it exited. */
    char *out;       /* All of its stdout. It lasts until the test ends. */
    char *err;       /* All of its stderr, likewise. */
} child_result;

/* Forks, calls fn(arg), and exits with 0 if that returns. If the child skips, so does the test.
 * A child cannot use a runtime that its parent started, so call this from TEST, not GO_TEST. */
child_result run_in_child(void (*fn)(void *), void *arg);

/* The same, with fn run as a goroutine. */
child_result go_in_child(void (*fn)(void *), void *arg);

/* Each shows the child's stderr when it fails. */
#define assert_exited(child, status) assert_ended_at(__FILE__, __LINE__, child, status, 0, "")
#define assert_killed(child, signal) assert_ended_at(__FILE__, __LINE__, child, -1, signal, "")

/* Runs fn(arg) as a goroutine in a child, which must abort with `message` in its stderr. */
#define assert_aborts(fn, arg, message) \
    assert_ended_at(__FILE__, __LINE__, go_in_child(fn, arg), -1, SIGABRT, message)

void assert_ended_at(const char *file, int line, child_result child, int exit_status, int signal,
                     const char *message);

#endif
