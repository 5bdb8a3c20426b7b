/* A crowd of SCALE_COUNT costs about ten times what a tenth of it does, and its memory goes back to
 * the system. .ci/steps/52-scale asks for a million. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "stress/gauges.h"
#include "support/test.h"
#include "support/workloads.h"

enum { USUAL_COUNT = 20000, ENOUGH_TO_TIME = 200000, MIB = 1 << 20 };

static const int64_t AN_HOUR = 3600 * TREADLE_SEC;

static int count;
static atomic_int arrived, left;
static int64_t peak_memory;

static void note_peak_once_all_have_arrived(void) {
    while (arrived < count)
        assert_ok(treadle_sleep(TREADLE_MS));
    peak_memory = resident_bytes();
}

static treadle_waitgroup unfinished;

static void leave(void *unused) {
    (void)unused;
    left++;
    treadle_waitgroup_done(&unfinished);
}

static void start_all(void (*fn)(void *), void *arg) {
    treadle_waitgroup_add(&unfinished, count);
    for (int i = 0; i < count; i++)
        assert_ok(treadle_go(fn, arg));
}

static void queue_goroutines(void) {
    start_all(leave, NULL);
    assert_result(left, 0);
    peak_memory = resident_bytes();
}

static void wait_at_gate(void *gate) {
    arrived++;
    assert_ok(treadle_waitgroup_wait(gate, treadle_after(AN_HOUR)));
    leave(NULL);
}

static void park_goroutines(void) {
    static treadle_waitgroup gate;
    treadle_waitgroup_add(&gate, 1);
    start_all(wait_at_gate, &gate);
    note_peak_once_all_have_arrived();
    treadle_waitgroup_done(&gate);
}

static int scattered(int index) {
    return (int)(index * INT64_C(1000003) % count); /* a prime, so each comes up once */
}

static void set_timers(void) {
    treadle_timer **timers = calloc((size_t)count, sizeof(treadle_timer *));
    assert_non_null(timers);
    treadle_waitgroup_add(&unfinished, count);
    for (int i = 0; i < count; i++)
        assert_ok(treadle_after_func(&timers[i], AN_HOUR + scattered(i) * TREADLE_MS, leave, NULL));
    peak_memory = resident_bytes();
    for (int i = 0; i < count; i++)
        assert_true(treadle_timer_reset(timers[scattered(i)], INT64_C(100) * i));
    assert_ok(treadle_waitgroup_wait(&unfinished, TREADLE_FOREVER));
    for (int i = 0; i < count; i++)
        treadle_timer_free(timers[i]);
    free(timers);
}

static _Atomic int64_t sum_received;

static int receive(void *chan) {
    int value = 0;
    arrived++;
    int result = treadle_chan_recv(chan, &value, TREADLE_FOREVER);
    sum_received += value;
    left++;
    return result;
}

/* Every other one is cancelled, and so leaves from the middle of the line. */
static void wait_on_one_channel(void) {
    treadle_chan *chan = treadle_chan_new(sizeof(int), 0);
    treadle_group *halves[] = {treadle_group_new(TREADLE_FOREVER),
                               treadle_group_new(TREADLE_FOREVER)};
    assert_true(chan && halves[0] && halves[1]);
    for (int i = 0; i < count; i++)
        assert_ok(treadle_group_go(halves[i % 2], receive, chan));
    note_peak_once_all_have_arrived();
    treadle_group_cancel(halves[0]);
    assert_result(treadle_group_join(halves[0]), -ECANCELED);
    sum_received = 0;
    int64_t served = count / 2;
    for (int value = 1; value <= served; value++)
        assert_ok(treadle_chan_send(chan, &value, TREADLE_FOREVER));
    assert_ok(treadle_group_join(halves[1]));
    assert_result(sum_received, served * (served + 1) / 2);
    treadle_chan_release(chan);
}

static int sleep_until_cancelled(void *unused) {
    (void)unused;
    arrived++;
    int result = treadle_sleep(AN_HOUR);
    left += result == -ECANCELED;
    return result;
}

static void fill_one_group(void) {
    treadle_group *group = treadle_group_new(TREADLE_FOREVER);
    assert_non_null(group);
    for (int i = 0; i < count; i++)
        assert_ok(treadle_group_go(group, sleep_until_cancelled, NULL));
    note_peak_once_all_have_arrived();
    treadle_group_cancel(group);
    assert_result(treadle_group_join(group), -ECANCELED);
}

/* For each member of the crowd. */
struct cost {
    int64_t ns, user_ns, bytes;
};

static int call(void *gather) {
    (*(void (**)(void))gather)();
    return 0;
}

/* On a plain thread, since a P in use keeps its caches. */
static struct cost measure(void (*gather)(void), int size) {
    count = size;
    arrived = left = 0;
    int64_t memory = memory_in_use();
    int64_t start = process_cpu_ns();
    int64_t user_start = process_user_ns();
    assert_ok(treadle_run(call, &gather));
    assert_ok(treadle_waitgroup_wait(&unfinished, TREADLE_FOREVER));
    assert_result(left, count);
    struct cost cost = {.ns = (process_cpu_ns() - start) / count,
                        .user_ns = (process_user_ns() - user_start) / count,
                        .bytes = (peak_memory - memory) / count};

    assert_eventually(memory_in_use() <= memory + 2 * MIB);
    printf("%7d: %5d ns of CPU and %4d bytes each; %.1f MiB stayed\n", count, (int)cost.ns,
           (int)cost.bytes, (double)(memory_in_use() - memory) / MIB);
    return cost;
}

static void check_growth(void (*gather)(void)) {
    if (UNDER_ASAN || UNDER_TSAN)
        skip_test("a sanitizer keeps memory of its own");
    use_one_malloc_arena();
    int size = (int)number_from_environment("SCALE_COUNT", USUAL_COUNT);
    assert_at_least(size, 10);
    struct cost tenth = measure(gather, size / 10);
    struct cost whole = measure(gather, size);
    assert_at_most(whole.bytes, tenth.bytes * 5 / 4 + 10 * MIB / size);
    /* Quadratic work would make it ten times as much. Missing the CPU's caches costs something.
     * The kernel's share is left out, since a hypervisor may charge for gigabytes of new pages. */
    if (size >= ENOUGH_TO_TIME)
        assert_at_most(whole.user_ns, 5 * tenth.ns);
}

#define QUICK_SWEEPS "sweep=100"

TEST(goroutines_that_have_yet_to_run, .procs = 1, .debug = QUICK_SWEEPS "," NO_PREEMPTION) {
    check_growth(queue_goroutines);
}

TEST(parked_goroutines, .procs = 2, .debug = QUICK_SWEEPS) {
    check_growth(park_goroutines);
}

TEST(timers, .procs = 2, .debug = QUICK_SWEEPS) {
    check_growth(set_timers);
}

TEST(waiters_on_one_channel, .procs = 2, .debug = QUICK_SWEEPS) {
    check_growth(wait_on_one_channel);
}

TEST(members_of_one_group, .procs = 2, .debug = QUICK_SWEEPS) {
    check_growth(fill_one_group);
}
