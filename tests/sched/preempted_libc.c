/* libc's locks and thread-locals stay right when their users are preempted at any instruction. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/test.h"
#include "support/workloads.h"

enum { WORKERS = 8 };

static void (*step)(int worker, int round);
static atomic_int rounds[WORKERS];

static void keep_stepping(void *arg) {
    int worker = number_of(arg);
    while (!stopping()) {
        step(worker, rounds[worker]);
        rounds[worker]++;
    }
}

/* The workers make no Treadle call, so on two Ps they can all advance only by being preempted. */
static void hammer(void (*fn)(int worker, int round)) {
    step = fn;
    int64_t cpu_start = process_cpu_ns();
    spawn_many(WORKERS, keep_stepping);
    for (int i = 0; i < WORKERS; i++)
        assert_eventually(rounds[i] > 0);
    assert_eventually(process_cpu_ns() - cpu_start > 150 * TREADLE_MS);
    stop_and_join_all();
}

static void allocate(int worker, int round) {
    unsigned char *blocks[16];
    size_t size = (size_t)round * 37 % 5000 + 1;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = malloc(size);
        assert_non_null(blocks[i]);
        memset(blocks[i], worker, size);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const volatile unsigned char *block = blocks[i];
        assert_true(block[0] == worker && block[size - 1] == worker);
        free(blocks[i]);
    }
}

GO_TEST(malloc_and_free, .procs = 2, .debug = SHORT_SLICES) {
    hammer(allocate);
}

static FILE *shared_file;

static void print_line(int worker, int round) {
    flockfile(shared_file);
    assert_true(fprintf(shared_file, "%d ", worker) > 0);
    assert_true(fprintf(shared_file, "%d\n", round) > 0);
    funlockfile(shared_file);
}

GO_TEST(no_line_is_torn_or_lost, .procs = 2, .debug = SHORT_SLICES) {
    shared_file = tmpfile();
    assert_non_null(shared_file);
    hammer(print_line);

    rewind(shared_file);
    int lines[WORKERS] = {0};
    for (char line[64]; fgets(line, sizeof line, shared_file);) {
        char *rest = NULL;
        long worker = strtol(line, &rest, 10);
        assert_true(worker >= 0 && worker < WORKERS);
        assert_result(strtol(rest, &rest, 10), lines[worker]++);
        assert_result(*rest, '\n');
    }
    for (int i = 0; i < WORKERS; i++)
        assert_result(lines[i], rounds[i]);
    assert_ok(fclose(shared_file));
}

static pthread_mutex_t recursive;
static _Thread_local volatile int thread_owner;
static volatile int mutex_owner;

static void lock_twice(int worker) {
    assert_ok(pthread_mutex_lock(&recursive));
    mutex_owner = worker;
    assert_ok(pthread_mutex_lock(&recursive));
    burn_cpu(20 * TREADLE_US);
    assert_ok(pthread_mutex_unlock(&recursive));
    assert_result(mutex_owner, worker);
    assert_ok(pthread_mutex_unlock(&recursive));
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_int initialised;

static void initialise_slowly(void) {
    burn_cpu(20 * TREADLE_MS);
    initialised++;
}

static int compare_slowly(const void *a, const void *b) {
    burn_cpu(5 * TREADLE_US);
    return *(const int *)a - *(const int *)b;
}

static void use_locks_and_callbacks(int worker, int round) {
    if (round == 0)
        thread_owner = worker;
    assert_ok(pthread_once(&once, initialise_slowly));
    assert_result(initialised, 1);
    lock_twice(worker);

    time_t when = round * 3600L + worker;
    struct tm parts;
    assert_non_null(localtime_r(&when, &parts));
    if (!UNDER_TSAN) /* which sees it replace the zone's name, but not libc's lock around that */
        assert_result(mktime(&parts), when);

    int numbers[] = {3, 1, 4, 0, 2};
    qsort(numbers, COUNT_OF(numbers), sizeof numbers[0], compare_slowly);
    assert_memory_equal(numbers, ((int[]){0, 1, 2, 3, 4}), sizeof numbers);
    assert_result(thread_owner, worker);
}

GO_TEST(thread_locals_recursive_mutexes_and_callbacks, .procs = 2, .debug = SHORT_SLICES) {
    pthread_mutexattr_t attr;
    assert_ok(pthread_mutexattr_init(&attr));
    assert_ok(pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE));
    assert_ok(pthread_mutex_init(&recursive, &attr));
    hammer(use_locks_and_callbacks);
}
