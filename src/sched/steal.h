/* Looking for work on other Ps. */
#ifndef TREADLE_SCHED_STEAL_H
#define TREADLE_SCHED_STEAL_H

#include "sched/idle.h"

/* For an M whose review found nothing. Returns whether another is worth making. If not, it has set
 * `idleness->nap`. Either way the M may now be spinning. */
bool treadle__search(struct machine *m, struct idleness *idleness);

#endif
