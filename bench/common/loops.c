#include "loops.h"

#include <stdatomic.h>

enum { LOOPS_PER_PROC = 4, STEPS_PER_LAP = 100 };

static atomic_bool stopping;

static uint64_t count_laps(span part) {
    uint64_t value = seed(part.index);
    uint64_t laps = 0;
    for (; !atomic_load_explicit(&stopping, memory_order_relaxed); laps++) {
        value = churn(value, STEPS_PER_LAP);
    }
    digest_add(value);
    return laps;
}

static int64_t start_loops(const preemptive_scheduler *scheduler, int64_t per_proc) {
    int64_t start = monotonic_ns();
    atomic_store(&stopping, false);
    scheduler->start(per_proc * scheduler->procs, count_laps);
    return start;
}

/* Returns the laps that they made in a nanosecond. */
static double stop_loops(const preemptive_scheduler *scheduler, int64_t start) {
    atomic_store(&stopping, true);
    int64_t elapsed = monotonic_ns() - start;
    return (double)scheduler->join() / (double)elapsed;
}

uint64_t sleep_beside_loops(const preemptive_scheduler *scheduler, int64_t count) {
    int64_t start = start_loops(scheduler, 1);
    scheduler->sleep_for(count * MILLISECOND);
    double undisturbed = stop_loops(scheduler, start);

    start = start_loops(scheduler, LOOPS_PER_PROC);
    uint64_t full_sleeps = time_sleeps(scheduler->sleep_for, MILLISECOND, count);
    double disturbed = stop_loops(scheduler, start);

    report("loop_speed", undisturbed > 0 ? 100 * disturbed / undisturbed : 0);
    return full_sleeps;
}
