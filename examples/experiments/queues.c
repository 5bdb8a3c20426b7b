/* The order in which one P runs new goroutines shows `runnext`, the ring and the global queue. */
#include <stdatomic.h>
#include <stdio.h>

#include "experiment.h"

enum { FEW = 5, MORE_THAN_A_RING = 300 };

static int order[MORE_THAN_A_RING];
static atomic_int ran;

static int record(void *number) {
    order[ran++] = *(int *)number;
    return 0;
}

/* Writes 1 2 3 as 1-3. */
static void print_order(void) {
    for (int first = 0, last = 0; first < ran; first = ++last) {
        while (last + 1 < ran && order[last + 1] == order[last] + 1)
            last++;
        printf(" %d", order[first]);
        if (last > first)
            printf("-%d", order[last]);
    }
    printf("\n");
}

static void try_with(int count) {
    ran = 0;
    treadle_group *group = new_group();
    for (int number = 1; number <= count; number++)
        start(group, record, number);
    join(group);
    printf("Started 1-%d. Ran", count);
    print_order();
}

static int experiment(void *unused) {
    (void)unused;
    try_with(FEW);
    try_with(MORE_THAN_A_RING);
    return 0;
}

int main(void) {
    return run_experiment(experiment, "1", NO_PREEMPTION);
}
