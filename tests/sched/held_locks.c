/* A goroutine may be preempted while others need something that it holds. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/test.h"
#include "support/workloads.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int protected_count;

static void compute_under_the_mutex(void *unused) {
    (void)unused;
    assert_ok(pthread_mutex_lock(&mutex));
    int seen = protected_count;
    burn_cpu(8 * TREADLE_MS);
    protected_count = seen + 1;
    assert_ok(pthread_mutex_unlock(&mutex));
}

GO_TEST(a_pthread_mutex_is_held_through_preemption, .procs = 2, .debug = "slice=1000") {
    spawn_many(40, compute_under_the_mutex);
    join_all();
    assert_result(protected_count, 40);
}

static sem_t token;

/* A semaphore, since a pthread mutex must be unlocked by the thread that locked it. */
static void yield_under_a_lock(void *unused) {
    (void)unused;
    assert_ok(sem_wait(&token));
    int seen = protected_count;
    treadle_yield();
    protected_count = seen + 1;
    assert_ok(sem_post(&token));
}

GO_TEST(a_kernel_lock_is_held_over_a_yield, .procs = 2) {
    assert_ok(sem_init(&token, 0, 1));
    spawn_many(100, yield_under_a_lock);
    join_all();
    assert_result(protected_count, 100);
}

static atomic_int other_thread;
static atomic_bool suspending;
static atomic_int suspended;

static void stay_suspended(int signal) {
    (void)signal;
    int saved = errno;
    suspended++;
    while (suspending)
        usleep(500);
    errno = saved;
}

/* Most of its time is spent inside the runtime, where its P cannot be taken. */
static void show_thread_and_yield(void *unused) {
    (void)unused;
    while (!stopping()) {
        other_thread = thread_id();
        for (int i = 0; i < 100; i++)
            treadle_yield();
    }
}

/* What a stop-the-world collector does, with the P in the hands of a thread that it suspends. */
GO_TEST(a_goroutine_that_has_suspended_the_others_still_runs, .procs = 1, .debug = "slice=1000") {
    struct sigaction action = {.sa_handler = stay_suspended, .sa_flags = SA_RESTART};
    assert_ok(sigaction(SIGUSR1, &action, NULL));
    spawn_many(2, show_thread_and_yield);
    for (int round = 0; round < 5; round++) {
        other_thread = 0;
        while (other_thread == 0) { /* Until the P has been taken from us. */
        }
        suspending = true;
        assert_ok(syscall(SYS_tgkill, getpid(), other_thread, SIGUSR1));
        burn_cpu(12 * TREADLE_MS);
        suspending = false;
        treadle_yield();
    }
    stop_and_join_all();
    assert_at_least(suspended, 1);
}
