/* The environment variables. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/test.h"

static int print_procs(void *unused) {
    (void)unused;
    printf("%d", treadle_procs());
    return 0;
}

static void start_with(void *setting) {
    assert_ok(putenv(setting));
    assert_ok(treadle_run(print_procs, NULL));
}

static child_result run_with(const char *name, const char *value) {
    char setting[128];
    snprintf(setting, sizeof setting, "%s=%s", name, value);
    return run_in_child(start_with, setting);
}

static void check_refused(const char *name, const char *value) {
    child_result child = run_with(name, value);
    if (child.exit_status != 2)
        fail_test("%s=%s gave status %d:\n%s", name, value, child.exit_status, child.err);
    assert_contains(child.err, "treadle: ");
    assert_contains(child.err, name);
    assert_contains(child.err, value);
    assert_string_equal(child.out, "");
}

TEST(procs_sets_the_number_of_ps) {
    assert_string_equal(run_with("TREADLE_PROCS", "1").out, "1");
    assert_string_equal(run_with("TREADLE_PROCS", " 7 ").out, "7");
    assert_string_equal(run_with("TREADLE_PROCS", "010").out, "10");
}

TEST(an_empty_value_is_the_default) {
    assert_ok(unsetenv("TREADLE_PROCS"));
    const char *by_default = run_with("TREADLE_DEBUG", "").out;
    assert_true(strtol(by_default, NULL, 10) >= 1);
    assert_string_equal(run_with("TREADLE_PROCS", "").out, by_default);
    assert_string_equal(run_with("TREADLE_MAX_THREADS", "").out, by_default);
}

TEST(a_malformed_count_is_named) {
    static const char *const values[] = {
        "0", "-1", "two", "2x", "1.5", "1 2", "4294967298", "18446744073709551618", "%s%n",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        check_refused("TREADLE_PROCS", values[i]);
        check_refused("TREADLE_MAX_THREADS", values[i]);
    }
    check_refused("TREADLE_PROCS", "1025");
}

TEST(debug_options_may_be_spelt_loosely) {
    static const char *const values[] = {
        "asyncpreemptoff=0",
        "AsyncPreemptOff=1,GUARD=MProtect",
        " slice = 500 , sweep = 20 ",
        "slice=500,",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        child_result child = run_with("TREADLE_DEBUG", values[i]);
        assert_exited(child, 0);
        assert_string_equal(child.err, "");
    }
}

TEST(a_malformed_debug_option_is_named) {
    static const char *const values[] = {
        "nosuchoption=1",
        "slice",
        "slice=",
        "slice=0",
        "slice=-5",
        "slice=10ms",
        "sweep=no",
        "guard=fence",
        "asyncpreemptoff=2",
        "slice=99999999999999999999",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        check_refused("TREADLE_DEBUG", values[i]);
}
