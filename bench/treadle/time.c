/* Sleeping and timers. */
#include "../common/loops.h"
#include "bench.h"

static void sleep_for(int64_t ns) {
    must(treadle_sleep(ns));
}

static uint64_t sleep_idle(int64_t count) {
    return time_sleeps(sleep_for, 100 * MICROSECOND, count);
}

static crew looping;

static void start_loops(int64_t loops, uint64_t (*loop)(span)) {
    crew_start(&looping, loops, loops, loop);
}

static uint64_t join_loops(void) {
    return crew_join(&looping);
}

static uint64_t sleep_busy(int64_t count) {
    preemptive_scheduler treadle = {treadle_procs(), start_loops, join_loops, sleep_for};
    return sleep_beside_loops(&treadle, count);
}

static uint64_t keep_sleeping(span part) {
    uint64_t sleeps = 0;
    for (int64_t i = part.first; i < part.end; i++, sleeps++) {
        sleep_for(MILLISECOND + i % 1000 * MICROSECOND);
    }
    return sleeps;
}

static uint64_t many_sleepers(int64_t count) {
    return crew_run((count + SLEEPS_EACH - 1) / SLEEPS_EACH, count, keep_sleeping);
}

const workload time_workloads[] = {
    {"sleep", sleep_idle, 300},
    {"sleep-busy", sleep_busy, 300},
    {"many-timers", many_sleepers, 500000},
    {0},
};
