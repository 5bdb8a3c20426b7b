/* When events come faster than they can be served, all goroutines fall behind together. */
#include <stdatomic.h>

#include "support/test.h"
#include "support/workloads.h"

enum { SLEEPERS = UNDER_TSAN ? 300 : 2000, LAPS = 20 };

static atomic_int laps[SLEEPERS];
static atomic_int started;

static void sleep_and_work(void *arg) {
    started++;
    while (!stopping()) {
        assert_ok(treadle_sleep(50 * TREADLE_US));
        burn_cpu(2 * TREADLE_US);
        if (started == SLEEPERS && ++laps[number_of(arg)] == LAPS) {
            for (int other = 0; other < SLEEPERS; other++)
                assert_at_least(laps[other], 1);
            return;
        }
    }
}

GO_TEST(a_backlog_of_events_is_not_overtaken, .procs = 1, .debug = NO_PREEMPTION) {
    spawn_many(SLEEPERS, sleep_and_work);
    join_all();
}
