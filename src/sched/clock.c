#include "sched/clock.h"

/* The same in every run, and later than any reading of the kernel's clock. */
static const int64_t EPOCH = 1000000000 * TREADLE_SEC;

_Atomic enum clock_mode treadle__clock_mode;

static _Atomic int64_t simulated; /* the time, while SIMULATED_TIME */
static _Atomic int64_t shift;     /* from the kernel's clock, while SHIFTED_TIME */

static bool is_simulated(void) {
    return atomic_load(&treadle__clock_mode) == SIMULATED_TIME;
}

/* The simulated time counts in both modes, since a last advance may race with the change. */
int64_t treadle__own_clock_now(void) {
    int64_t running = is_simulated() ? 0 : treadle__os_now() + atomic_load(&shift);
    return max_i64(running, atomic_load(&simulated));
}

int64_t treadle__own_clock_to_kernel(int64_t time) {
    return is_simulated() || time == NEVER ? NEVER : max_i64(time, EPOCH) - atomic_load(&shift);
}

void treadle__clock_simulate(void) {
    atomic_store(&simulated, max_i64(program_now(), EPOCH));
    atomic_store(&treadle__clock_mode, SIMULATED_TIME);
}

void treadle__clock_advance(int64_t by) {
    if (is_simulated()) {
        atomic_fetch_add(&simulated, by);
    }
}

void treadle__clock_let_run(void) {
    if (is_simulated()) {
        atomic_store(&shift, atomic_load(&simulated) - treadle__os_now());
        atomic_store(&treadle__clock_mode, SHIFTED_TIME);
    }
}
