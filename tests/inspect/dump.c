/* treadle_dump. */
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "states.h"
#include "support/workloads.h"

static NO_INLINE void start_named(const char *name, void (*fn)(void *)) {
    assert_ok(treadle_go_with(&(treadle_attr){.name = name}, fn, NULL));
}

static _Atomic uint64_t id_seen;
enum { LINE_OF_WAIT = __LINE__ + 3 };
static void say_id_and_wait(void *unused) {
    id_seen = treadle_id();
    wait_at_gate(unused);
    KEEP_FRAME;
}

TEST(an_entry_has_id_name_wait_stack_and_origin) {
    require_symbols();
    start_named("porter", say_id_and_wait);
    assert_eventually(stats_now().waiting == 1);
    char pattern[512];
    snprintf(pattern, sizeof pattern,
             "^1 goroutine\n\ngoroutine %" PRIu64 " \"porter\" \\[chan receive, for [0-9.]+ s]:\n"
             "(    treadle_chan_recv at .*\n)?    wait_at_gate at .*states.c:[0-9]+\n"
             "    say_id_and_wait at .*dump.c:%d\n    started by start_named at .*dump.c:[0-9]+$",
             id_seen, LINE_OF_WAIT);
    assert_matches(dump_now(), pattern);
    open_gate();
}

TEST(the_length_of_a_wait_is_about_right) {
    treadle_procs();
    assert_ok(treadle_sleep(300 * TREADLE_MS)); /* so that any clock the runtime keeps is old */
    int64_t start = treadle_now();
    start_named(NULL, wait_at_gate);
    assert_eventually(stats_now().waiting == 1);
    assert_ok(treadle_sleep(100 * TREADLE_MS));
    const char *wait = strstr(dump_now(), ", for ");
    assert_non_null(wait);
    double ns = strtod(wait + strlen(", for "), NULL) * 1e9;
    assert_at_least(ns, 99 * TREADLE_MS);
    assert_at_most(ns, treadle_now() - start + 100 * TREADLE_MS);
    open_gate();
}

static void wait_locked(void *unused) {
    treadle_lock_thread();
    wait_at_gate(unused);
    treadle_unlock_thread();
}

TEST(each_state_has_its_stack, .procs = 1) {
    skip_if(UNDER_TSAN, "ThreadSanitizer holds back the signal that stops a loop");
    require_symbols();
    open_pipe();
    start_named("reader", read_from_pipe);
    start_named("locked", wait_locked);
    assert_eventually(stats_now().blocked == 1 && stats_now().waiting == 1);
    spawn_many(3, spin);
    assert_eventually(loops_started() == 3);
    assert_eventually(strstr(dump_now(), "[running]:\n    spin at ") ||
                      strstr(dump_now(), "[running]:\n    stopping at "));
    const char *dump = dump_now();
    assert_matches(dump, "\\[preempted]:\n(  .*\n)*    spin at ");
    assert_matches(dump, "\"reader\" \\[system call]:\n(  .*\n)*    (maybe )?read_from_pipe at ");
    assert_matches(dump, "\"locked\" .*, locked to thread]:\n(  .*\n)*    wait_locked at ");
    close_pipe();
    open_gate();
    stop_and_join_all();
}

GO_TEST(the_caller_and_the_unstarted_are_listed, .procs = 1, .debug = NO_PREEMPTION) {
    require_symbols();
    start_named("late", wait_at_gate);
    const char *dump = dump_now();
    assert_matches(dump, "\\[running]:\n    treadle_dump at .*\n    dump_now at ");
    assert_matches(dump, "\"late\" \\[runnable]:\n    will run wait_at_gate at ");
    open_gate();
}

TEST(a_crowd_shares_one_entry) {
    enum { CROWD = UNDER_TSAN || UNDER_ASAN ? 1000 : 100000 };
    for (int i = 0; i < CROWD; i++) {
        char name[32];
        snprintf(name, sizeof name, "client %d", i);
        treadle_attr attr = {.name = name, .stack_size = 16384};
        assert_ok(treadle_go_with(&attr, wait_at_gate, NULL));
    }
    assert_eventually(stats_now().waiting == CROWD);
    const char *dump = dump_now();
    char heading[64];
    snprintf(heading, sizeof heading, "\n%d goroutines [chan receive]:\n", CROWD);
    assert_contains(dump, heading);
    snprintf(heading, sizeof heading, " and %d more with other names", CROWD - 100 - 10);
    assert_contains(dump, heading);
    assert_at_most(count_in(dump, "\n"), 120);
    open_gate();
}

/* Two calls, one line. */
#define ONE_OF_TWO_CALLS(which)                    \
    if (which) {                                   \
        wait_at_gate(NULL);                        \
        __asm__ volatile("nop" ::: "memory");      \
    } else {                                       \
        wait_at_gate(&id_seen);                    \
        __asm__ volatile("nop; nop" ::: "memory"); \
    }

static NO_INLINE void wait_either_way(void *arg){ONE_OF_TWO_CALLS(number_of(arg) % 2)}

TEST(stacks_that_print_the_same_are_merged) {
    require_symbols();
    spawn_many(30, wait_either_way);
    assert_eventually(stats_now().waiting == 30);
    assert_matches(dump_now(), "^30 goroutines \\[chan receive]:\n"
                               "  goroutines( [0-9]+,){9} [0-9]+ and 20 more, for ");
    open_gate();
    join_all();
}

static inline void descend(int depth) { /* NOLINT(misc-no-recursion) */
    if (depth == 0)
        wait_at_gate(NULL);
    else
        descend(depth - 1);
    KEEP_FRAME;
}

static void descend_from(void *depth) {
    descend(*(int *)depth);
}

TEST(recursion_is_folded_and_cut) {
    require_symbols();
    spawn(descend_from, &(int){20});
    spawn(descend_from, &(int){1000});
    assert_eventually(stats_now().waiting == 2);
    const char *dump = dump_now();
    assert_contains(dump, "    ... and 19 more of the same\n");
    assert_result(count_in(dump, "    ... and more\n"), 1);
    assert_result(count_in(dump, "descend at "), 4);
    open_gate();
    join_all();
}

TEST(names_cannot_forge_lines_or_drive_a_terminal) {
    start_named("a\n\"\\\x1b[2J\xff%s%n\xc2\x9b\xc3\xa9", wait_at_gate);
    assert_contains(dump_now(), "\"a\\u000a\\\"\\\\\\u001b[2J\\ufffd%s%n\\u009b\xc3\xa9\"");
    open_gate();
}

static void dump_first_of_all(void *unused) {
    (void)unused;
    assert_contains(dump_now(), "[running]");
}

TEST(the_smallest_stack_is_enough) {
    assert_ok(treadle_go_with(&(treadle_attr){.stack_size = 16384}, dump_first_of_all, NULL));
}

static void *wait_as_thread(void *unused) {
    wait_at_gate(unused);
    return NULL;
}

TEST(a_runtime_that_is_off_stays_off_and_plain_threads_show) {
    int threads = count_threads();
    assert_string_equal(dump_now(), "0 goroutines\n");
    assert_result(count_threads(), threads);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, wait_as_thread, NULL));
    assert_eventually(strstr(dump_now(), "plain thread"));
    assert_matches(dump_now(), "^plain thread [0-9]+ \\[chan receive, for ");
    open_gate();
    assert_ok(pthread_join(thread, NULL));
}

TEST(errors_are_returned) {
    assert_result(treadle_dump(NULL), -EINVAL);
    FILE *full = fopen("/dev/full", "we");
    assert_non_null(full);
    assert_result(treadle_dump(full), -ENOSPC);
    (void)fclose(full);
}

static void nap_and_compute(void *unused) {
    (void)unused;
    while (!stopping()) {
        assert_ok(poll(NULL, 0, 1)); /* which no SA_RESTART would save from EINTR */
        burn_cpu(50 * TREADLE_US);
    }
}

static void allocate(void *unused) {
    (void)unused;
    void *volatile block = malloc(5000);
    treadle_yield();
    free(block);
}

static void churn(void *unused) {
    while (!stopping()) {
        spawn(allocate, unused);
        treadle_yield();
    }
}

static void dump_for_a_while(void *unused) {
    (void)unused;
    FILE *sink = fopen("/dev/null", "we");
    assert_non_null(sink);
    int64_t end = treadle_now() + TREADLE_SEC;
    for (int i = 0; i < 5 || treadle_now() < end; i++) {
        assert_ok(treadle_dump(sink));
        assert_at_least(stats_now().goroutines, 1);
    }
    assert_ok(fclose(sink));
}

TEST(dumps_under_load_interrupt_no_call, .debug = SHORT_SLICES) {
    spawn_many(4, nap_and_compute);
    spawn_many(2, churn);
    spawn(spin, NULL);
    spawn(dump_for_a_while, NULL);
    dump_for_a_while(NULL);
    stop_and_join_all();
}
