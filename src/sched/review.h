/* Choosing what a P runs next, with everything considered. */
#ifndef TREADLE_SCHED_REVIEW_H
#define TREADLE_SCHED_REVIEW_H

#include "sched/machine.h"

/* On the M's own stack. NULL if it has no work in sight, or if the M has given its P away. */
struct goroutine *treadle__review(struct machine *m);

/* Gives the global queue the next turn. Slow goroutines that yield keep the ring from ever
 * emptying, and its usual turns are then far apart. */
void treadle__hasten_global_queue(struct processor *p);

#endif
