/* When every thread that the runtime may make is blocked, the P is neglected: it has work, but no
 * M. The work waits, and is done as threads come free. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "experiment.h"

enum { SLEEPERS = 12, WORKERS = 4 };

static atomic_int asleep, most_asleep, finished;

static int sleep_in_kernel(void *unused) {
    (void)unused;
    int now_asleep = ++asleep;
    for (int most = most_asleep; most < now_asleep;)
        atomic_compare_exchange_weak(&most_asleep, &most, now_asleep);
    do {
        usleep(100 * 1000);
    } while (most_asleep < WORKERS);
    asleep--;
    finished++;
    return 0;
}

static int experiment(void *unused) {
    (void)unused;
    treadle_group *sleepers = new_group();
    for (int i = 0; i < SLEEPERS; i++)
        start(sleepers, sleep_in_kernel, 0);
    join(sleepers);
    printf("%d goroutines slept in the kernel, %d at a time\n", finished, most_asleep);
    return 0;
}

int main(void) {
    char limit[16];
    snprintf(limit, sizeof limit, "%d", WORKERS + 2); /* The runtime has two threads of its own. */
    setenv("TREADLE_MAX_THREADS", limit, 1);
    return run_experiment(experiment, "1", "");
}
