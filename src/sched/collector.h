/* The scheduler's side of a garbage collector: see treadle/collector.h. */
#ifndef TREADLE_SCHED_COLLECTOR_H
#define TREADLE_SCHED_COLLECTOR_H

#include "sched/machine.h"

struct collections {
    _Atomic uint64_t count, total_pause;
};

INTERNAL struct collections treadle__collections;

void treadle__collector_runtime_begin(void);
int treadle__collector_threads(void);

/* By a worker that is not yet, or no longer, known as one, since these may collect. */
void treadle__collector_thread_begin(struct machine *m);
void treadle__collector_thread_end(struct machine *m);

/* For sysmon: starts a collection if one is due. Returns when the next may be. */
int64_t treadle__collector_tend(struct machine *m, int64_t now);

#endif
