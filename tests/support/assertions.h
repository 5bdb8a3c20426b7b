/* cmocka's assertions and a few more. A failure prints its place and aborts, where cmocka would
 * longjmp, so all of them are safe in any goroutine, thread or child process.
 */
#ifndef TESTS_SUPPORT_ASSERTIONS_H
#define TESTS_SUPPORT_ASSERTIONS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <treadle.h>

enum { SKIPPED_STATUS = 77 };

/* How long to wait for what should happen at once. Only a failing test waits this long. */
#define PATIENCE (20 * TREADLE_SEC)

/* Ends the test as failed, with a printf message. */
#define fail_test(...) fail_test_at(__FILE__, __LINE__, __VA_ARGS__)

/* Ends the test as skipped, saying what this machine lacks. It replaces cmocka's skip(). */
__attribute__((noreturn)) void skip_test(const char *reason);
#undef skip

/* These two are cmocka's, but the static analyser can see that a failure does not return. */
#undef assert_true
#define assert_true(condition) ((condition) ? (void)0 : fail_test("%s is false", #condition))
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : fail_test("%s is NULL", #pointer))

/* Checks a result that may be a negated errno value, which is shown in words. */
#define assert_result(call, expected) assert_result_at(__FILE__, __LINE__, #call, call, expected)
#define assert_ok(call) assert_result_at(__FILE__, __LINE__, #call, call, 0)

#define assert_at_least(value, low) \
    assert_between_at(__FILE__, __LINE__, #value, (int64_t)(value), (int64_t)(low), INT64_MAX)
#define assert_at_most(value, high) \
    assert_between_at(__FILE__, __LINE__, #value, (int64_t)(value), INT64_MIN, (int64_t)(high))

#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part)

/* Polls a condition that no event announces. A goroutine sleeps in Treadle between polls. */
#define assert_eventually(condition)                                 \
    for (int64_t give_up_ = treadle_now() + PATIENCE; !(condition);) \
    pause_or_fail_at(__FILE__, __LINE__, #condition, give_up_)

__attribute__((noreturn, format(printf, 3, 4))) void fail_test_at(const char *file, int line,
                                                                  const char *format, ...);
void assert_result_at(const char *file, int line, const char *call, int64_t got, int64_t expected);
void assert_between_at(const char *file, int line, const char *name, int64_t value, int64_t low,
                       int64_t high);
void assert_contains_at(const char *file, int line, const char *text, const char *part);
void pause_or_fail_at(const char *file, int line, const char *condition, int64_t give_up);

#endif
