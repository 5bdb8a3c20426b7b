#include "support/assertions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Messages bypass stderr's FILE, whose lock a stopped goroutine may hold. */
void fail_test_at(const char *file, int line, const char *format, ...) {
    va_list args;
    va_start(args, format);
    dprintf(STDERR_FILENO, "%s:%d: failed: ", file, line);
    vdprintf(STDERR_FILENO, format, args);
    dprintf(STDERR_FILENO, "\n");
    va_end(args);
    abort();
}

void skip_test(const char *reason) {
    dprintf(STDERR_FILENO, "skipped: %s\n", reason);
    _exit(SKIPPED_STATUS);
}

static const char *in_words(int64_t result) {
    return result < 0 && result > -4096 ? strerror((int)-result) : "no error";
}

void assert_result_at(const char *file, int line, const char *call, int64_t got, int64_t expected) {
    if (got != expected)
        fail_test_at(file, line, "%s gave %" PRId64 " (%s), not %" PRId64 " (%s)", call, got,
                     in_words(got), expected, in_words(expected));
}

void assert_between_at(const char *file, int line, const char *name, int64_t value, int64_t low,
                       int64_t high) {
    if (value < low)
        fail_test_at(file, line, "%s is %" PRId64 ", below %" PRId64, name, value, low);
    if (value > high)
        fail_test_at(file, line, "%s is %" PRId64 ", above %" PRId64, name, value, high);
}

void assert_contains_at(const char *file, int line, const char *text, const char *part) {
    if (!strstr(text, part))
        fail_test_at(file, line, "\"%s\" is not in:\n%s", part, text);
}

void pause_or_fail_at(const char *file, int line, const char *condition, int64_t give_up) {
    if (treadle_now() > give_up)
        fail_test_at(file, line, "%s never came true", condition);
    /* A plain thread must not start the runtime, and a goroutine must not block its thread. */
    if (treadle_id() == 0) {
        usleep(500);
        return;
    }
    if (treadle_sleep(500 * TREADLE_US) == -ECANCELED)
        treadle_yield();
}
