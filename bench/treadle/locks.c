/* Locks and their kin, alone and fought over. */
#include "bench.h"

static treadle_mutex mutex;
static uint64_t guarded;

static uint64_t count_under_mutex(span part) {
    for (int64_t i = part.first; i < part.end; i++) {
        treadle_mutex_lock(&mutex);
        guarded++;
        treadle_mutex_unlock(&mutex);
    }
    return 0;
}

uint64_t mutex_uncontended(int64_t count) {
    count_under_mutex((span){.end = count});
    return guarded;
}

static uint64_t mutex_contended(int64_t count) {
    crew_run(CONTENDERS, count, count_under_mutex);
    return guarded;
}

static treadle_waitgroup jobs;

static uint64_t add_and_finish(span part) {
    uint64_t finished = 0;
    for (int64_t i = part.first; i < part.end; i++, finished++) {
        treadle_waitgroup_add(&jobs, 1);
        treadle_waitgroup_done(&jobs);
    }
    return finished;
}

static uint64_t count_jobs(int64_t goroutines, int64_t count) {
    uint64_t finished = crew_run(goroutines, count, add_and_finish);
    wait_for(&jobs);
    return finished;
}

static uint64_t waitgroup_uncontended(int64_t count) {
    return count_jobs(1, count);
}

static uint64_t waitgroup_contended(int64_t count) {
    return count_jobs(CONTENDERS, count);
}

const workload lock_workloads[] = {
    {"mutex", mutex_contended, 8000000},
    {"mutex-uncontended", mutex_uncontended, 15000000},
    {"waitgroup-uncontended", waitgroup_uncontended, 15000000},
    {"waitgroup-contended", waitgroup_contended, 8000000},
    {0},
};
