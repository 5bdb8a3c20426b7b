/* The number of Ps is the number of goroutines that run at once, and it can be changed. */
#include <stdatomic.h>
#include <stdio.h>

#include "experiment.h"

enum { JOBS = 8 };

static atomic_int running, most_running;

static int compute(void *procs) {
    int now_running = ++running;
    for (int most = most_running; most < now_running;)
        atomic_compare_exchange_weak(&most_running, &most, now_running);
    while (most_running < *(int *)procs) { /* Ends only if every P is put to work. */
    }
    compute_for(5 * TREADLE_MS); /* Time for one too many to show itself. */
    running--;
    return 0;
}

static void try_with(int procs) {
    check(treadle_set_procs(procs), "treadle_set_procs");
    most_running = 0;
    treadle_group *jobs = new_group();
    for (int i = 0; i < JOBS; i++)
        start(jobs, compute, procs);
    join(jobs);
    printf("Ps: %d. Of %d jobs, running at once: %d\n", treadle_procs(), JOBS, most_running);
}

static int experiment(void *unused) {
    (void)unused;
    try_with(1);
    try_with(4);
    try_with(2);
    return 0;
}

int main(void) {
    return run_experiment(experiment, "1", NO_PREEMPTION);
}
