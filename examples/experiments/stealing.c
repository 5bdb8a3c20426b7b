/* A goroutine puts work in its own P's queues, and then never lets go of that P. Another P steals
 * all of the work, `runnext` included. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "experiment.h"

enum { CHILDREN = 100 };

static atomic_int finished, stolen;

static int child(void *parents_thread) {
    stolen += gettid() != *(pid_t *)parents_thread;
    finished++;
    return 0;
}

static int experiment(void *unused) {
    (void)unused;
    treadle_group *children = new_group();
    for (int i = 0; i < CHILDREN; i++)
        start(children, child, gettid());
    while (finished < CHILDREN) {
    }
    printf("The parent never waited. Of its %d children, %d ran on another thread\n", CHILDREN,
           stolen);
    join(children);
    return 0;
}

int main(void) {
    return run_experiment(experiment, "2", NO_PREEMPTION);
}
