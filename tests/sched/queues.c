/* The order in which goroutines run, and that idle Ps find work. Preemption is off throughout,
 * since it would hide a goroutine that the queues had lost sight of. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

enum { RING = 256, GLOBAL_PERIOD = 61 };

static int order[1000];
static atomic_int ran;

static void record(void *arg) {
    order[ran++] = number_of(arg);
}

static int position_of(int number) {
    for (int i = 0; i < ran; i++) {
        if (order[i] == number)
            return i;
    }
    fail_test("goroutine %d never ran", number);
}

GO_TEST(the_newest_runs_next_and_the_rest_in_order, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(5, record);
    assert_result(ran, 0);
    join_all();
    assert_memory_equal(order, ((int[]){4, 0, 1, 2, 3}), 5 * sizeof(int));
}

static void record_when_woken(void *chan) {
    assert_ok(treadle_chan_recv(chan, NULL, TREADLE_FOREVER));
    record((void *)9);
}

GO_TEST(a_woken_goroutine_runs_next, .procs = 1, .debug = NO_PREEMPTION) {
    treadle_chan *chan = treadle_chan_new(0, 0);
    spawn(record_when_woken, chan);
    treadle_yield();
    spawn_many(3, record);
    assert_ok(treadle_chan_send(chan, NULL, TREADLE_NOW));
    join_all();
    assert_memory_equal(order, ((int[]){9, 0, 1, 2}), 4 * sizeof(int));
    treadle_chan_release(chan);
}

static void record_and_yield(void *arg) {
    for (int i = 0; i < 100; i++) {
        record(arg);
        treadle_yield();
    }
}

GO_TEST(yield_goes_to_the_back, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(5, record_and_yield);
    join_all();
    assert_result(ran, 500);
    for (int i = 5; i < ran; i++)
        assert_result(order[i], order[i - 5]);
}

GO_TEST(a_full_ring_spills_its_older_half, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(RING + 2, record); /* One for runnext, and one too many. */
    join_all();
    assert_result(ran, RING + 2);
    assert_true(position_of(RING / 2) < position_of(1));
    assert_true(position_of(RING - 1) < position_of(10));
    assert_true(position_of(10) < position_of(RING / 2 - 1));
}

static atomic_int runs[SCALED(50000)];

static void count_run(void *arg) {
    runs[number_of(arg)]++;
}

GO_TEST(each_runs_once_through_spills_and_steals, .procs = 4, .debug = NO_PREEMPTION) {
    spawn_many(COUNT_OF(runs), count_run);
    join_all();
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_result(runs[i], 1);
}

static atomic_bool may_submit, submitted;
static atomic_int dispatches;

static void record_dispatches(void *unused) {
    (void)unused;
    order[ran++] = dispatches;
}

static void *submit_five(void *unused) {
    assert_eventually(may_submit);
    spawn_many(5, record_dispatches);
    submitted = true;
    return unused;
}

static void count_dispatches(void *unused) {
    dispatches += submitted;
    if (ran < 5)
        spawn(count_dispatches, unused);
}

static uint64_t handoffs(void) {
    treadle_stats stats;
    assert_ok(treadle_get_stats(&stats));
    return stats.handoffs;
}

/* False if a thread blocked, as in an emulator. What it then starts joins the global queue too. */
static bool record_undisturbed(void) {
    ran = dispatches = 0;
    may_submit = submitted = false;
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, submit_five, NULL));
    uint64_t before = handoffs();
    treadle_yield(); /* To have a P again, if that blocked. */
    /* Each starts another, so the P's own queue is never empty. */
    spawn_many(3, count_dispatches);
    for (may_submit = true; !submitted;) {
    }
    join_all();
    bool was_undisturbed = handoffs() == before;
    assert_ok(pthread_join(thread, NULL));
    return was_undisturbed;
}

GO_TEST(the_global_queue_is_served_every_61st_dispatch, .procs = 1, .debug = NO_PREEMPTION) {
    assert_eventually(record_undisturbed());
    assert_at_most(order[0], GLOBAL_PERIOD);
    for (int i = 1; i < 5; i++)
        assert_in_range(order[i] - order[i - 1], GLOBAL_PERIOD - 1, GLOBAL_PERIOD);
}

enum { PS = 4 };
static atomic_int arrived;

/* Ends only if all Ps run one of these at once. */
static void meet(void *unused) {
    (void)unused;
    arrived++;
    while (arrived < PS) {
    }
}

static void start_another_and_meet(void *unused) {
    spawn(meet, NULL);
    meet(unused);
}

static void sleep_and_meet(void *unused) {
    assert_ok(treadle_sleep(TREADLE_MS));
    meet(unused);
}

GO_TEST(idle_ps_steal_from_a_busy_one, .procs = PS, .debug = NO_PREEMPTION) {
    for (int round = 0; round < 10; round++) {
        arrived = 0;
        spawn_many(PS - 1, meet);
        meet(NULL);
        join_all();
    }
}

GO_TEST(work_is_found_while_threads_are_parking, .procs = PS, .debug = NO_PREEMPTION) {
    for (int round = 0; round < 20; round++) {
        arrived = 0;
        spawn_many(100, count_run);
        join_all();
        if (round % 2) /* With a timer set, one thread parks in the poller. */
            assert_ok(treadle_sleep(round * 5 * TREADLE_US));
        burn_cpu(round * 5 * TREADLE_US);
        spawn_many(PS / 2, start_another_and_meet);
        join_all();
    }
}

GO_TEST(the_timers_of_a_busy_p_are_run_by_others, .procs = PS, .debug = NO_PREEMPTION) {
    for (int round = 0; round < 10; round++) {
        arrived = 0;
        spawn_many(PS, sleep_and_meet);
        join_all();
    }
}

static void post(void *semaphore) {
    assert_ok(sem_post(semaphore));
}

/* No timer is set and nothing polls, so one lost wake-up is a hang. */
TEST(no_wake_up_is_lost_while_the_last_thread_parks, .procs = 2, .debug = NO_PREEMPTION) {
    sem_t done;
    assert_ok(sem_init(&done, 0, 0));
    int64_t end = treadle_now() + TREADLE_SEC;
    for (int64_t round = 0; treadle_now() < end; round++) {
        assert_ok(treadle_go(post, &done));
        assert_ok(sem_wait(&done));
        int64_t gap_end = treadle_now() + round * 997 % (200 * TREADLE_US);
        while (treadle_now() < gap_end) {
        }
    }
}
