/* A loop with no calls in it has the only P. It is stopped so that another goroutine can run, and
 * carries on later with the thread that it had. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "experiment.h"

static _Atomic pid_t loops_thread;
static atomic_bool may_end;

static int loop(void *unused) {
    (void)unused;
    loops_thread = gettid();
    while (!may_end) {
    }
    printf("The loop ended on %s thread\n", gettid() == loops_thread ? "its own" : "another");
    return 0;
}

static int experiment(void *unused) {
    (void)unused;
    treadle_group *group = new_group();
    start(group, loop, 0);
    while (!loops_thread)
        treadle_yield();
    printf("Beside the loop, this ran on %s thread\n",
           gettid() == loops_thread ? "its" : "another");

    /* The loop never sleeps by itself. If its thread does, it has been stopped. */
    treadle_deadline give_up = treadle_after(10 * TREADLE_SEC);
    bool is_stopped = false;
    while (!is_stopped && treadle_now() < give_up.ns)
        is_stopped = is_asleep(loops_thread);
    printf("Meanwhile the loop's thread was %s\n", is_stopped ? "asleep" : "running");

    may_end = true;
    join(group);
    return 0;
}

int main(void) {
    return run_experiment(experiment, "1", "");
}
