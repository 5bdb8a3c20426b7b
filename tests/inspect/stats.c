/* treadle_get_stats, and schedtrace. */
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "states.h"
#include "support/workloads.h"

TEST(all_is_zero_while_off_and_counts_start_afresh) {
    for (int round = 0; round < 2; round++) {
        treadle_stats stats = stats_now();
        assert_memory_equal(&stats, &(treadle_stats){0}, sizeof stats);
        spawn_many(7, wait_at_gate);
        assert_result(stats_now().started, 7);
        if (round == 0)
            open_gate();
        assert_ok(treadle_shutdown(TREADLE_FOREVER));
    }
}

static bool shows_one_running_and_two_preempted(void) {
    treadle_stats stats = stats_now();
    return stats.running == 1 && stats.preempted == 2 && stats.waiting == 5 && stats.blocked == 1 &&
           stats.runnable == 0 && stats.goroutines == 9;
}

TEST(goroutines_are_counted_by_state, .procs = 1) {
    open_pipe();
    spawn(read_from_pipe, NULL);
    spawn_many(5, wait_at_gate);
    spawn_many(3, spin);
    assert_eventually(shows_one_running_and_two_preempted());
    assert_at_least(stats_now().handoffs, 1);
    assert_at_least(stats_now().preemptions, 2);
    close_pipe();
    open_gate();
    stop_and_join_all();
}

TEST(threads_and_idle_ps_are_counted, .procs = 3) {
    int others = count_threads();
    spawn_many(10, wait_at_gate);
    assert_eventually(stats_now().idle_procs == 3 && stats_now().spinning_threads == 0);
    assert_result(stats_now().procs, 3);
    assert_eventually(stats_now().idle_threads >= 1);
    assert_eventually((int)stats_now().threads == count_threads() - others);
    open_gate();
}

GO_TEST(queues_hold_the_runnable, .procs = 1, .debug = NO_PREEMPTION ",asyncpreemptoff=1") {
    spawn_many(1000, wait_at_gate);
    treadle_stats stats = stats_now();
    assert_result(stats.runnable, 1000);
    assert_result(stats.global_queue + stats.local_queues, 1000);
    assert_at_least(stats.global_queue, 1);
    assert_at_least(stats.local_queues, 1);
    assert_result(stats.longest_local_queue, stats.local_queues);
    open_gate();
}

GO_TEST(steals_are_counted, .procs = 2, .debug = NO_PREEMPTION) {
    spawn_many(10, wait_at_gate);
    for (int64_t give_up = treadle_now() + PATIENCE; stats_now().steals == 0;)
        assert_true(treadle_now() < give_up); /* no sleep, which would let this P run them */
    open_gate();
}

enum { TOUCHED = 128 * 1024 };

static void touch_stack_and_wait(void *unused) {
    (void)unused;
    char area[TOUCHED];
    memset(area, 1, sizeof area);
    wait_at_gate(area);
    KEEP_FRAME;
}

TEST(stack_memory_is_measured) {
    spawn_many(50, touch_stack_and_wait);
    assert_eventually(stats_now().waiting == 50);
    treadle_stats stats = stats_now();
    assert_at_least(stats.stack_bytes_reserved, 50 * 256 * 1024);
    assert_at_least(stats.stack_bytes_resident, 50 * TOUCHED);
    assert_at_most(stats.stack_bytes_resident, 50 * 2 * TOUCHED);
    open_gate();
}

static uint64_t count_waits_from(int bucket) {
    treadle_stats stats = stats_now();
    uint64_t count = 0;
    for (; bucket < TREADLE_WAIT_BUCKETS; bucket++)
        count += stats.run_waits[bucket];
    return count;
}

/* Every other wake is a long wait, a rhythm with which the sample must not fall in step. */
GO_TEST(long_waits_to_run_land_in_high_buckets, .procs = 1, .debug = NO_PREEMPTION) {
    enum { BUCKET = 20, SAMPLES = 60 };
    open_gate();
    for (int64_t give_up = treadle_now() + PATIENCE; count_waits_from(0) < SAMPLES;) {
        assert_true(treadle_now() < give_up);
        spawn(wait_at_gate, NULL);
        burn_cpu(1 << BUCKET);
        join_all();
    }
    assert_at_least(count_waits_from(BUCKET), SAMPLES / 6);
    assert_result(count_waits_from(TREADLE_WAIT_BUCKETS - 1), 0);
}

static off_t size_of_stderr(void) {
    struct stat status;
    assert_ok(fstat(STDERR_FILENO, &status));
    return status.st_size;
}

static void idle_for_some_reports(void *unused) {
    spawn(wait_at_gate, unused);
    assert_eventually(stats_now().waiting == 1);
    off_t before = size_of_stderr();
    assert_eventually(size_of_stderr() > before + 4096);
    open_gate();
    assert_ok(treadle_shutdown(TREADLE_FOREVER));
}

#define SUMMARY                                                                                  \
    "^SCHED [0-9]+ms: gomaxprocs=2 idleprocs=2 threads=[0-9]+ spinningthreads=0 needspinning=0 " \
    "idlethreads=[0-9]+ runqueue=0 "

TEST(schedtrace_has_gos_format, .procs = 2, .debug = "schedtrace=1") {
    child_result child = run_in_child(idle_for_some_reports, NULL);
    assert_exited(child, 0);
    assert_matches(child.err, SUMMARY "\\[ 0 0 ] schedticks=\\[ [0-9]+ [0-9]+ ]$");
}

TEST(scheddetail_lists_ps_ms_and_gs, .procs = 2, .debug = "schedtrace=1,scheddetail=1") {
    child_result child = run_in_child(idle_for_some_reports, NULL);
    assert_exited(child, 0);
    assert_matches(child.err, SUMMARY "gcwaiting=false .*\n(  P[01]: status=0 schedtick=.*\n){2}"
                                      "(  M[0-9]+: p=.* curg=nil .*\n)+"
                                      "  G[0-9]+: status=4\\(chan receive\\) m=nil lockedm=nil$");
}
