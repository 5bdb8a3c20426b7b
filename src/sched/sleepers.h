/* Plain threads that have waited for long, and deadlock. The protocol is in sleepers.c. */
#ifndef TREADLE_SCHED_SLEEPERS_H
#define TREADLE_SCHED_SLEEPERS_H

#include "sched/machine.h"

/* Waits on the caller's `wakeup`, with its context exposed. Returns whether it was posted. */
bool treadle__plain_thread_sleep(struct machine *m, int64_t until);

/* For a thread that will poll, outside the runtime, until no goroutine is left. */
void treadle__check_shutdown_for_deadlock(struct machine *m);

/* While a signal is subscribed to, there is no deadlock. */
void treadle__expect_signals(bool expected);

/* Visits each one. It does not leave its wait meanwhile. */
void treadle__for_each_sleeper(void (*visit)(struct machine *m, void *arg), void *arg);

#endif
