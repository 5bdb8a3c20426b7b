/* Preempted and blocked goroutines hold threads, but the number stays in bounds. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static atomic_int finished;

static void compute_for_15_ms(void *unused) {
    (void)unused;
    burn_cpu(15 * TREADLE_MS);
    finished++;
}

/* Samples from the main thread, which the runtime cannot delay. */
static int most_threads_until_finished(int count) {
    int most = 0;
    while (finished < count) {
        int threads = count_threads();
        most = threads > most ? threads : most;
        assert_ok(usleep(5000));
    }
    join_all();
    return most;
}

TEST(jobs_longer_than_a_slice_do_not_each_get_a_thread, .procs = 2) {
    spawn_many(800, compute_for_15_ms);
    assert_at_most(most_threads_until_finished(800), 200);
}

/* Ten seconds of one P's time, so that load on the machine does not count. */
TEST(many_endless_loops_all_start, .procs = 1) {
    spawn_many(150, spin);
    while (loops_started() < 150) {
        assert_at_most(process_cpu_ns(), 10 * TREADLE_SEC);
        assert_ok(usleep(5000));
    }
    stop_and_join_all();
}

static atomic_int computing;

static void compute_alone(void *unused) {
    (void)unused;
    assert_result(++computing, 1);
    burn_cpu(5 * TREADLE_MS);
    computing--;
}

static atomic_bool hogs_stop;

static void *hog_the_cpu(void *unused) {
    while (!hogs_stop) {
    }
    return unused;
}

/* The CPU clock of a thread that waits for a CPU stands as still as that of a blocked one. */
TEST(waiting_for_a_cpu_is_not_taken_for_blocking, .procs = 1, .debug = NO_PREEMPTION) {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    assert_ok(sched_setaffinity(0, sizeof one_cpu, &one_cpu));
    pthread_t hogs[2];
    for (size_t i = 0; i < COUNT_OF(hogs); i++)
        assert_ok(pthread_create(&hogs[i], NULL, hog_the_cpu, NULL));

    spawn_many(20, compute_alone);
    join_all();

    hogs_stop = true;
    for (size_t i = 0; i < COUNT_OF(hogs); i++)
        assert_ok(pthread_join(hogs[i], NULL));
}

static void block_for_a_while(void *unused) {
    (void)unused;
    do
        assert_ok(usleep(20000));
    while (count_threads() <= 64); /* However slowly threads come, the cap is reached. */
    finished++;
}

static void block_under_a_cap(void *unused) {
    (void)unused;
    assert_ok(setenv("TREADLE_MAX_THREADS", "64", 1));
    int before = count_threads();
    int count = UNDER_TSAN ? 300 : 2000;
    spawn_many(count, block_for_a_while);
    /* The cap is on the threads that run goroutines. Two more serve the runtime. */
    assert_at_most(most_threads_until_finished(count) - before, 64 + 2);
}

TEST(at_the_cap_work_waits_with_one_warning, .procs = 2) {
    child_result child = run_in_child(block_under_a_cap, NULL);
    assert_exited(child, 0);
    assert_contains(child.err, "TREADLE_MAX_THREADS");
    assert_string_equal(strchr(child.err, '\n'), "\n");
}

TEST(the_warning_comes_too_when_the_preempted_hold_the_threads, .procs = 1) {
    assert_ok(setenv("TREADLE_MAX_THREADS", "6", 1));
    int ends[2];
    assert_ok(pipe(ends));
    int true_stderr = dup(STDERR_FILENO);
    assert_result(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    spawn_many(8, spin);
    char warning[512] = "";
    assert_at_least(read(ends[0], warning, sizeof warning - 1), 1);
    assert_result(dup2(true_stderr, STDERR_FILENO), STDERR_FILENO);
    assert_contains(warning, "TREADLE_MAX_THREADS");
    stop_and_join_all();
    assert_ok(close(ends[0]) | close(ends[1]) | close(true_stderr));
}

static void block_briefly(void *unused) {
    (void)unused;
    treadle_blocking_enter();
    assert_ok(usleep(100));
    treadle_syscall_exit();
}

GO_TEST(idle_threads_are_used_again, .procs = 2) {
    for (int round = 0; round < 100; round++) {
        spawn_many(4, block_briefly);
        join_all();
    }
    assert_at_most(count_threads(), 40);
}
