/* A goroutine that overflows its stack ends the process with a report, and harms no other. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/test.h"
#include "support/workloads.h"
#include "unprobed_frame.h"

enum { KIB = 1024, GUARD_INSTALL = 102 /* MADV_GUARD_INSTALL, which older headers lack. */ };

static void recurse(void *unused);
static void (*volatile recurse_again)(void *) = recurse;

static void recurse(void *unused) {
    volatile char frame[200];
    frame[0] = 1;
    recurse_again(unused);
    frame[1] = frame[0];
}

typedef struct {
    void (*fn)(void *);
    size_t stack_size;
    const char *name;
} culprit;

static void start_culprit(void *arg) {
    const culprit *who = arg;
    treadle_attr attr = {.name = who->name ? who->name : "culprit", .stack_size = who->stack_size};
    assert_ok(treadle_go_with(&attr, who->fn, NULL));
    assert_ok(treadle_sleep(PATIENCE));
}

static void check_report(child_result child) {
    assert_contains(child.err, "stack overflow");
    assert_contains(child.err, "culprit");
    assert_contains(child.err, "stack_size");
    assert_true(child.signal == SIGABRT || child.signal == SIGSEGV);
}

static void check_overflow(culprit who) {
    check_report(run_in_child(start_culprit, &who));
}

TEST(recursion_is_reported_at_each_size) {
    static const size_t sizes[] = {0, 1, 16 * KIB, 100 * KIB, 8 * KIB * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_overflow((culprit){.fn = recurse, .stack_size = sizes[i]});
}

TEST(the_name_is_cut_and_stays_text) {
    char name[200] = "culprit %s%n ";
    memset(name + strlen(name), 'x', 150);
    child_result child = run_in_child(start_culprit, &(culprit){.fn = recurse, .name = name});
    check_report(child);
    name[64] = '\0';
    assert_null(strstr(child.err, name));
    name[63] = '\0';
    assert_contains(child.err, name);
}

static void recurse_and_yield(void *unused) {
    recurse_again = recurse_and_yield;
    treadle_yield();
    assert_ok(treadle_sleep(1));
    recurse(unused);
}

TEST(an_overflow_inside_the_runtime_is_reported) {
    skip_if(UNDER_TSAN, "the stack may end inside ThreadSanitizer, which then reports it");
    check_overflow((culprit){.fn = recurse_and_yield, .stack_size = 16 * KIB});
}

static void print_a_long_number(void *unused) {
    (void)unused;
    for (volatile char *used = NULL;; used[0] = 1) {
        used = alloca(KIB);
        assert_true(snprintf(NULL, 0, "%.2000Lf", 1.0L / 3) > 0);
    }
}

TEST(an_overflow_inside_libc_is_reported) {
    check_overflow((culprit){.fn = print_a_long_number, .stack_size = 16 * KIB});
}

enum { NEIGHBOURS = 16, PATTERN_BYTES = 240 * KIB };
static const volatile char *patterns[NEIGHBOURS];
static atomic_int neighbours;

static void hold_a_pattern(void *arg) {
    char pattern[PATTERN_BYTES];
    memset(pattern, 'p', sizeof pattern);
    patterns[number_of(arg)] = pattern;
    neighbours++;
    assert_ok(treadle_sleep(PATIENCE));
    patterns[number_of(arg)] = NULL;
}

static void check_neighbours(int signal) {
    (void)signal;
    for (int i = 0; i < NEIGHBOURS; i++) {
        for (int at = 0; at < PATTERN_BYTES; at++) {
            if (patterns[i][at] != 'p')
                _exit(EXIT_FAILURE);
        }
    }
    static const char verdict[] = "intact";
    if (write(STDOUT_FILENO, verdict, strlen(verdict)) < 0)
        _exit(EXIT_FAILURE);
}

static void (*overflow_when_surrounded)(void *);

static void wait_for_neighbours(void *unused) {
    for (intptr_t i = NEIGHBOURS / 2; i < NEIGHBOURS; i++)
        spawn(hold_a_pattern, (void *)i);
    assert_eventually(neighbours == NEIGHBOURS);
    overflow_when_surrounded(unused);
}

static void overflow_among_neighbours(void *unused) {
    (void)unused;
    struct sigaction action = {.sa_handler = check_neighbours, .sa_flags = SA_ONSTACK};
    assert_ok(sigaction(SIGABRT, &action, NULL));
    spawn_many(NEIGHBOURS / 2, hold_a_pattern);
    assert_eventually(neighbours == NEIGHBOURS / 2);
    start_culprit(&(culprit){.fn = wait_for_neighbours});
}

static void touch_the_far_end_of_a_huge_frame(void *unused) {
    (void)unused;
    char frame[500 * KIB];
    volatile char *volatile far_end = frame; /* Or clang would keep only the byte that is used. */
    *far_end = 1;
}

TEST(neighbours_are_unharmed) {
    void (*const ways[])(void *) = {recurse, recurse_in_unprobed_frames,
                                    touch_the_far_end_of_a_huge_frame};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        overflow_when_surrounded = ways[i];
        child_result child = run_in_child(overflow_among_neighbours, NULL);
        check_report(child);
        assert_string_equal(child.out, "intact");
    }
}

enum { CROWD = 200000 };
static treadle_waitgroup gate;
static treadle_waitgroup culprit_gate;
static atomic_int parked;

static void park(void *group) {
    parked++;
    assert_ok(treadle_waitgroup_wait(group, TREADLE_FOREVER));
}

static void park_then_recurse(void *unused) {
    park(&culprit_gate);
    recurse(unused);
}

static void *do_nothing(void *unused) {
    return unused;
}

/* The culprit parks first, so its stack is the coldest: with mprotect, it has lost its guard. */
static void overflow_in_a_crowd(void *unused) {
    (void)unused;
    treadle_waitgroup_add(&gate, 1);
    treadle_waitgroup_add(&culprit_gate, 1);
    assert_ok(treadle_go_with(&(treadle_attr){.name = "culprit"}, park_then_recurse, NULL));
    assert_eventually(parked == 1);
    for (int i = 0; i < CROWD; i++)
        assert_ok(treadle_go(park, &gate));
    while (parked <= CROWD)
        assert_ok(treadle_sleep(TREADLE_MS));

    /* Counted too, since this machine's limit may be higher than the usual 65,530. */
    assert_at_most(count_mappings(), 60000);
    assert_true(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    void *volatile block = malloc(10 * KIB * KIB);
    assert_non_null(block);
    free(block);
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, do_nothing, NULL));
    assert_ok(pthread_join(thread, NULL));

    treadle_waitgroup_done(&culprit_gate);
    assert_ok(treadle_sleep(PATIENCE));
}

TEST(a_crowd_is_guarded_and_leaves_mappings_for_others, .procs = 2) {
    skip_if(UNDER_TSAN, "ThreadSanitizer cannot hold such a crowd");
    check_report(go_in_child(overflow_in_a_crowd, NULL));
}

static void use_some_stack(void *unused) {
    (void)unused;
    volatile char frame[64 * KIB];
    frame[0] = 1;
    assert_ok(treadle_sleep(TREADLE_MS));
    assert_result(frame[0], 1);
}

static void overflow_after_a_sweep(void *unused) {
    (void)unused;
    int64_t before = resident_bytes();
    spawn_many(500, use_some_stack);
    join_all();
    assert_eventually(resident_bytes() - before < 8 * KIB * KIB);
    start_culprit(&(culprit){.fn = recurse});
}

TEST(a_swept_stack_is_still_guarded, .debug = "sweep=10") {
    skip_if(UNDER_SANITIZER, "the sweep is seen by memory that a sanitizer keeps");
    check_report(run_in_child(overflow_after_a_sweep, NULL));
}

/* A kernel before 6.13 refuses the guard. qemu-user accepts it, and does nothing. */
TEST(a_kernel_without_guard_regions_is_noticed) {
    fake_syscall_if(SYS_madvise, 2, GUARD_INSTALL, EINVAL);
    check_overflow((culprit){.fn = recurse});
}

TEST(a_kernel_that_only_claims_to_guard_is_noticed) {
    fake_syscall_if(SYS_madvise, 2, GUARD_INSTALL, 0);
    check_overflow((culprit){.fn = recurse});
}
