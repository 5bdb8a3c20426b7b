/* Bugs in goroutines, which AddressSanitizer, UndefinedBehaviorSanitizer or memcheck must find. */
#include <limits.h>
#include <stdlib.h>

#include "support/test.h"
#include "support/workloads.h"

/* NOLINTBEGIN(clang-analyzer-*): each of these is a bug on purpose. */

enum { SIZE = 16, VALGRIND_STATUS = 99 };

static volatile int past_the_end = SIZE;
static volatile char *volatile hidden; /* so that no compiler sees the bug */

static void run_and_shut_down(void *bug) {
    spawn(*(void (**)(void *))bug, NULL);
    join_all();
    assert_ok(treadle_shutdown(treadle_after(PATIENCE)));
}

static void assert_found(void (*bug)(void *), const char *report, const char *function) {
    skip_if(!UNDER_ASAN && !getenv("UNDER_VALGRIND"), "it needs AddressSanitizer or Valgrind");
    child_result child = run_in_child(run_and_shut_down, (void *)&bug);
    assert_exited(child, UNDER_ASAN ? 1 : VALGRIND_STATUS);
    if (UNDER_ASAN) {
        assert_contains(child.err, report);
        assert_contains(child.err, function);
    }
}

static void overflow_the_heap(void *unused) {
    (void)unused;
    hidden = malloc(SIZE);
    treadle_yield();
    hidden[past_the_end] = 1;
}

TEST(a_heap_overflow_is_found) {
    assert_found(overflow_the_heap, "heap-buffer-overflow", "overflow_the_heap");
}

static void overflow_a_local(void *unused) {
    (void)unused;
    char local[SIZE] = {0};
    hidden = local;
    assert_ok(treadle_sleep(TREADLE_MS));
    hidden[past_the_end] = 1;
}

TEST(an_overflow_of_a_local_is_found_after_a_wait) {
    skip_if(!UNDER_ASAN, "only AddressSanitizer knows the bounds of locals");
    assert_found(overflow_a_local, "stack-buffer-overflow", "overflow_a_local");
}

static void use_after_free(void *unused) {
    (void)unused;
    hidden = malloc(SIZE);
    free((void *)hidden);
    treadle_yield();
    hidden[0] = 1;
}

TEST(a_use_after_free_is_found) {
    assert_found(use_after_free, "heap-use-after-free", "use_after_free");
}

static void use_a_released_channel(void *unused) {
    (void)unused;
    treadle_chan *chan = treadle_chan_new(0, 1);
    treadle_chan_release(chan);
    past_the_end = (int)treadle_chan_cap(chan);
}

TEST(a_use_of_a_released_channel_is_found) {
    assert_found(use_a_released_channel, "heap-use-after-free", "treadle_chan_release");
}

static void leak(void *unused) {
    (void)unused;
    for (int i = 0; i < SIZE; i++) /* a stale register may hide one */
        hidden = malloc(SIZE);
    hidden = NULL;
}

TEST(a_leak_is_found) {
    assert_found(leak, "detected memory leaks", " in leak ");
}

static void leak_and_exit(void *unused) {
    leak(unused);
    exit(0);
}

TEST(a_leak_is_found_while_the_runtime_runs) {
    assert_found(leak_and_exit, "detected memory leaks", "leak_and_exit");
}

#ifdef UNDER_UBSAN
static const bool checks_behaviour = true;
#else
static const bool checks_behaviour = false;
#endif

static void overflow_an_int(void *unused) {
    (void)unused;
    past_the_end += INT_MAX;
}

TEST(undefined_behaviour_is_found) {
    skip_if(!checks_behaviour, "it needs UndefinedBehaviorSanitizer");
    assert_contains(go_in_child(overflow_an_int, NULL).err, "signed integer overflow");
}

/* NOLINTEND(clang-analyzer-*) */
