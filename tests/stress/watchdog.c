#include "stress/watchdog.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stress/gauges.h"
#include "support/test.h"

enum { LONGEST_ROUND = 120 };

static char report[256];

static void say(const char *text) {
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_FAILURE);
}

static void on_crash(int number) {
    say(report);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void on_alarm(int number) {
    (void)number;
    say("stress: a round hangs\n");
    abort();
}

void watchdog_install(void) {
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        assert_ok(sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, NULL));
    assert_ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL));
}

void watchdog_begin_round(uint64_t first_seed, uint64_t seed) {
    snprintf(report, sizeof report,
             "stress: failed in round %" PRIu64 " of a runtime that began with STRESS_SEED=%" PRIu64
             "\n        (TREADLE_PROCS=%s TREADLE_DEBUG=%s)\n",
             seed - first_seed, first_seed, getenv("TREADLE_PROCS"), getenv("TREADLE_DEBUG"));
    alarm((unsigned)number_from_environment("STRESS_PATIENCE", LONGEST_ROUND));
}
