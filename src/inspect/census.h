/* Finding every goroutine, and what it is doing. All calls are made inside the runtime. */
#ifndef TREADLE_INSPECT_CENSUS_H
#define TREADLE_INSPECT_CENSUS_H

#include "sched/scheduler.h"

enum activity { RUNNING, RUNNABLE, WAITING, BLOCKED, PREEMPTED, ACTIVITIES };

/* `m` is the thread that the goroutine is on, or NULL. */
typedef void goroutine_visitor(const struct goroutine *g, const struct machine *m,
                               enum activity activity, void *arg);

/* The world must be frozen. */
void treadle__for_each_goroutine(goroutine_visitor *visit, void *arg);

/* It need not be. */
void treadle__count_goroutines(size_t counts[ACTIVITIES]);

#endif
