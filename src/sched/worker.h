/* A worker's thread: its memory, its start and its end. */
#ifndef TREADLE_SCHED_WORKER_H
#define TREADLE_SCHED_WORKER_H

#include "sched/machine.h"

/* By the thread that starts the runtime, whose signal mask workers inherit. */
void treadle__workers_init(void);

/* By one thread at a time. It can wait for malloc's locks. */
int treadle__worker_start(void);

/* Read in this order, a worker that is alive but has no thread yet shows as starting. */
int treadle__workers_alive(void);
int treadle__workers_starting(void);

struct range treadle__thread_locals_of(const struct machine *m); /* the top of its own stack */

/* Waits on the worker's note. Returns the time. */
int64_t treadle__worker_sleep(struct machine *m, int64_t until);

/* While there is no goroutine. False if a thread that has ended is still in its destructors. */
bool treadle__workers_join_dead(void);

/* In PHASE_ENDING. Records stay until treadle__workers_free(). */
void treadle__workers_join(void);
void treadle__workers_free(void);

#endif
